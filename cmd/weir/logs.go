package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/offline/traffic"
)

// replayFlags are those of each command that reads logs.
func replayFlags(flags *pflag.FlagSet, options *simulate.Options) {
	flags.StringVar(&options.Domain, "domain", "", "the domain of lines that name none")
	flags.Var((*entriesFlag)(&options.Map), "map", "take an attribute, or at, domain or hits, from a field: `NAME=FIELD` (repeatable)")
	flags.Var((*entriesFlag)(&options.With), "with", "an attribute for the lines that lack it (repeatable)")
	flags.DurationVar(&options.Reorder, "reorder", simulate.DefaultReorder, "how far out of order a line may be and still be decided in its turn")
	flags.BoolVar(&options.SkipBadLines, "skip-bad-lines", false, "count bad lines and go on")
}

// logFiles is the traffic that a command was given.
type logFiles struct {
	names []string
	files []*os.File
}

// openLogs takes no paths, or a dash, for standard input.
func openLogs(paths []string) (*logFiles, error) {
	if len(paths) == 0 {
		if isTerminal(os.Stdin) {
			return nil, errors.New("no traffic: name a file, or pipe it in")
		}
		paths = []string{"-"}
	}
	logs := new(logFiles)
	for _, path := range paths {
		name, file := "standard input", os.Stdin
		if path != "-" {
			opened, err := os.Open(path)
			if err != nil {
				logs.close()
				return nil, err
			}
			name, file = path, opened
		}
		for i, earlier := range logs.files {
			if earlier == file || sameFile(logs.names[i], name) {
				logs.close()
				return nil, fmt.Errorf("%s is given twice, which would double its traffic", name)
			}
		}
		logs.names, logs.files = append(logs.names, name), append(logs.files, file)
	}
	return logs, nil
}

func (l *logFiles) close() {
	for _, file := range l.files {
		file.Close()
	}
}

// keepPipes copies each pipe to a temporary file that has no name, so that it can be read again.
func (l *logFiles) keepPipes() error {
	for i, file := range l.files {
		if sizeOf(file) >= 0 {
			continue
		}
		kept, err := os.CreateTemp("", "weir-log-")
		if err != nil {
			return err
		}
		l.files[i] = kept
		if err = os.Remove(kept.Name()); err == nil {
			_, err = io.Copy(kept, file)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", l.names[i], err)
		}
	}
	return nil
}

// rewind starts each file again. They must not be pipes.
func (l *logFiles) rewind() (err error) {
	for _, file := range l.files {
		_, failure := file.Seek(0, io.SeekStart)
		err = errors.Join(err, failure)
	}
	return err
}

// inputs reads the files with their progress shown, until done is called.
func (l *logFiles) inputs(progress io.Writer, doing string) (inputs []traffic.Input, done func()) {
	var total int64
	for _, file := range l.files {
		if size := sizeOf(file); size >= 0 && total >= 0 {
			total += size
		} else {
			total = -1
		}
	}
	meter, done := showProgress(progress, doing, total)
	for i, file := range l.files {
		inputs = append(inputs, traffic.Input{Name: l.names[i], Reader: io.TeeReader(file, meter)})
	}
	return inputs, done
}

// showProgress returns a writer that counts bytes toward a total, which is -1 if unknown. A terminal gets a bar.
// Anything else, such as a build's log, gets a line now and then.
func showProgress(w io.Writer, doing string, total int64) (meter io.Writer, done func()) {
	if !isTerminal(w) {
		const interval = 10 * time.Second
		read, due := int64(0), time.Now().Add(interval)
		return countBytes(func(n int) {
			if read += int64(n); total > 0 && time.Now().After(due) {
				due = time.Now().Add(interval)
				fmt.Fprintf(w, "%s: %d%%\n", doing, min(100*read/total, 100))
			}
		}), func() {}
	}
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(doing), progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	// The bar fails when a log grows while it is read, which must not fail the command.
	return countBytes(func(n int) { _ = bar.Add(n) }), func() { _ = bar.Finish() }
}

type countBytes func(n int)

func (count countBytes) Write(data []byte) (int, error) {
	count(len(data))
	return len(data), nil
}

func isTerminal(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// sizeOf is -1 for a pipe.
func sizeOf(file *os.File) int64 {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return -1
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
