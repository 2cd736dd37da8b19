package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/policy/netlist"
)

const (
	// pollInterval is how often the files are read. A change applies once two readings agree, so a
	// file that is being written, or a ConfigMap in the middle of a swap, is not loaded.
	pollInterval = 250 * time.Millisecond
	// Files that change between each two polls, restlessPolls times running, need only agree with a reading confirmDelay later.
	restlessPolls = 4
	confirmDelay  = 20 * time.Millisecond
	maxFiles      = 10_000
	maxBytes      = 64 << 20
)

// Files reads policies from a file, or from a directory and those below it.
type Files struct {
	Path string
	// AnyName takes every file in a directory, and not just those that end in .yaml, .yml or .json.
	AnyName bool
	// DotFiles takes names that start with one dot. A ConfigMap's own, which start with two, are never taken.
	DotFiles bool
	// MayBeEmpty accepts a directory with no policy in it.
	MayBeEmpty bool
}

// Read returns the policy files in order of name, each with the lists of networks that it names.
func (f Files) Read() ([]policy.File, error) { return f.read(&surveys{}) }

func (f Files) read(known *surveys) ([]policy.File, error) {
	w := walk{Files: f, seen: map[string]bool{}}
	if err := w.visit(f.Path, true); err != nil {
		return nil, err
	}
	if err := w.attachLists(known); err != nil {
		return nil, err
	}
	if len(w.files) == 0 && !f.MayBeEmpty {
		return nil, fmt.Errorf("%s holds no policy; add a file whose name ends in .yaml", f.Path)
	}
	return w.files, nil
}

type walk struct {
	Files
	files []policy.File
	bytes int
	// seen holds real paths, so that links neither load a file twice nor loop.
	seen map[string]bool
}

func (w *walk) visit(path string, named bool) error {
	wanted := named || w.AnyName || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil && wanted:
		return err
	case err != nil || !info.IsDir() && !wanted:
		return nil
	case !info.IsDir() && !info.Mode().IsRegular() && !named:
		return nil
	case info.IsDir() || !named:
		target, err := filepath.EvalSymlinks(path)
		if err != nil || w.seen[target] {
			return err
		}
		w.seen[target] = true
	}
	if !info.IsDir() {
		return w.read(path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name := entry.Name()
		if hidden := strings.HasPrefix(name, "..") || strings.HasPrefix(name, ".") && !w.DotFiles; !hidden && err == nil {
			err = w.visit(filepath.Join(path, name), false)
		}
	}
	return err
}

func (w *walk) read(path string) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	w.files = append(w.files, policy.File{Name: path, Data: data})
	return w.count(data)
}

func (w *walk) count(data []byte) error {
	if w.bytes += len(data); len(w.files) > maxFiles || w.bytes > maxBytes {
		return fmt.Errorf("%s holds more than %d files or %d MiB, with its lists; name the directory of the policies alone", w.Path, maxFiles, maxBytes>>20)
	}
	return nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// One byte past the limit is enough for the compiler to refuse the file.
	return io.ReadAll(io.LimitReader(file, max(compile.MaxFileBytes, netlist.MaxBytes)+1))
}

// Watch applies each change of the files to the holder, until the context ends.
func (f Files) Watch(ctx context.Context, holder *Holder) {
	w := watcher{files: f, holder: holder}
	if current := holder.Status().Policy; current != nil {
		w.applied = current.Hash
	}
	for range periodic.Ticks(ctx, pollInterval) {
		w.poll()
	}
}

type watcher struct {
	files   Files
	holder  *Holder
	surveys surveys
	// A reading is told by its files' hash, or by its error.
	previous, applied string
	// changes counts the polls in a row whose reading differed from the one before.
	changes int
}

func (w *watcher) read() (files []policy.File, reading string, err error) {
	if files, err = w.files.read(&w.surveys); err != nil {
		return nil, err.Error(), err
	}
	return files, policy.Hash(files), nil
}

func (w *watcher) poll() {
	files, reading, err := w.read()
	if w.changes++; reading == w.previous {
		w.changes = 0
	}
	settled := w.changes == 0
	if w.changes >= restlessPolls {
		time.Sleep(confirmDelay)
		_, again, _ := w.read()
		settled = again == reading
	}
	if w.previous = reading; !settled || reading == w.applied {
		return
	}
	if w.applied = reading; err != nil {
		w.holder.Reject(err)
	} else {
		_ = w.holder.Apply(files) // the holder logs and counts a bad policy
	}
}
