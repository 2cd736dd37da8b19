package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir-rls/weir/internal/offline/simulate"
)

type simulation struct {
	reader                    policyReader
	policy, compare, htmlPath string
	places                    geographyFlag
	format                    formatFlag
	options                   simulate.Options
}

func simulateCommand() *cobra.Command {
	s := simulation{format: formatFlag{choices: []string{"table", "jsonl"}}}
	command := &cobra.Command{
		Use:   "simulate --policy PATH [TRAFFIC]",
		Short: "Replay traffic against a policy, on a virtual clock",
		Long: "Replay traffic against a policy, on a virtual clock, with no Redis and no Envoy.\n\n" +
			"TRAFFIC is JSON Lines, an access log in JSON, or CSV. With none, or -, it is standard input. A line looks like\n" +
			`  {"at": "2027-01-01T00:00:59.5Z", "domain": "edge", "attributes": {"account": "a"}, "hits": 1}`,
		Example: "  weir simulate --policy now.yaml --compare next.yaml --html report.html traffic.jsonl\n" +
			"  zcat access.log.gz | weir simulate --policy now.yaml --map account=user_id",
		Args: cobra.MaximumNArgs(1),
		RunE: s.run,
	}
	flags := command.Flags()
	flags.StringVar(&s.policy, "policy", "", "a policy file, or a directory of them")
	flags.StringVar(&s.compare, "compare", "", "another policy, to show who it would treat differently")
	flags.StringVar(&s.htmlPath, "html", "", "also write a report with plots to this file")
	flags.VarP(&s.format, "output", "o", "a table for each limit, or a verdict for each line")
	flags.StringVar(&s.options.Domain, "domain", "", "the domain of lines that name none")
	flags.Var((*entriesFlag)(&s.options.Map), "map", "take an attribute, or at, domain or hits, from a field: `NAME=FIELD` (repeatable)")
	flags.Var((*entriesFlag)(&s.options.With), "with", "an attribute for the lines that lack it (repeatable)")
	flags.DurationVar(&s.options.Reorder, "reorder", simulate.DefaultReorder, "how far out of order a line may be and still be decided in its turn")
	flags.BoolVar(&s.options.SkipBadLines, "skip-bad-lines", false, "count bad lines and go on")
	flags.BoolVar(&s.options.Sandbox.Suppose, "suppose", false, "let attributes such as load=high set signals, as a live call's cannot")
	s.places.flags(flags)
	s.reader.flags(flags)
	return command
}

func (s *simulation) run(command *cobra.Command, args []string) (err error) {
	if s.options.Policy, err = s.reader.load(s.policy); err != nil {
		return err
	}
	if s.compare != "" {
		if s.options.Compare, err = s.reader.load(s.compare); err != nil {
			return err
		}
	}
	if s.options.Sandbox.Geography, err = s.places.open(); err != nil {
		return err
	}
	name, input := "standard input", command.InOrStdin()
	if len(args) == 1 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		name, input = args[0], file
	} else if len(args) == 0 && isTerminal(input) {
		return errors.New("no traffic: name a file, or pipe it in")
	}
	for _, read := range []string{name, s.policy, s.compare} {
		if sameFile(s.htmlPath, read) {
			return fmt.Errorf("--html would overwrite %s; name another file", read)
		}
	}

	report, err := s.replay(command, input)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if s.options.Verdicts == nil {
		err = report.WriteText(command.OutOrStdout())
	}
	for _, warning := range report.Warnings {
		command.PrintErrln("warning:", warning)
	}
	if err != nil || s.htmlPath == "" {
		return err
	}
	title := name + " against " + s.policy
	if s.compare != "" {
		title += ", compared with " + s.compare
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page, title); err != nil {
		return err
	}
	// The report names callers.
	return os.WriteFile(s.htmlPath, page.Bytes(), 0o600)
}

func (s *simulation) replay(command *cobra.Command, input io.Reader) (*simulate.Report, error) {
	if s.format.String() == "jsonl" {
		s.options.Verdicts = command.OutOrStdout()
	}
	if isTerminal(command.ErrOrStderr()) && !isTerminal(s.options.Verdicts) {
		bar := progressbar.NewOptions64(sizeOf(input), progressbar.OptionSetWriter(command.ErrOrStderr()),
			progressbar.OptionSetDescription("replaying"), progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
		defer func() { _ = bar.Finish() }()
		input = io.TeeReader(input, forgiving{bar})
	}
	return simulate.Run(command.Context(), input, s.options)
}

// forgiving keeps a progress bar from failing a replay, as it would when a log grows while it is read.
type forgiving struct{ bar *progressbar.ProgressBar }

func (f forgiving) Write(data []byte) (int, error) {
	_ = f.bar.Add(len(data))
	return len(data), nil
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// sizeOf is -1 for a pipe.
func sizeOf(input io.Reader) int64 {
	if file, isFile := input.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return info.Size()
		}
	}
	return -1
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
