package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/offline/simulate"
)

type simulation struct {
	reader                             policyReader
	policy, compare, htmlPath, csvPath string
	tolerance                          simulate.Tolerance
	places                             geographyFlag
	format                             formatFlag
	options                            simulate.Options
}

func simulateCommand() *cobra.Command {
	s := simulation{format: formatFlag{choices: []string{"table", "jsonl"}}}
	command := &cobra.Command{
		Use:   "simulate --policy PATH [LOG...]",
		Short: "Replay traffic against a policy, on a virtual clock",
		Long: "Replay traffic against a policy, on a virtual clock, with no Redis and no Envoy.\n\n" +
			"A LOG is an access log (Envoy's, Istio's, common or combined, in text or JSON), JSON Lines or CSV, plain or gzipped.\n" +
			"Several are merged by time. With none, or -, it is standard input. A line of JSON looks like\n" +
			`  {"at": "2027-01-01T00:00:59.5Z", "domain": "edge", "attributes": {"account": "a"}, "hits": 1}`,
		Example: "  weir simulate --policy policy.yaml --html report.html --csv stopped.csv access.log access.log.*.gz\n" +
			"  weir simulate --policy now.yaml --compare next.yaml --max-newly-stopped 0.1% access.log",
		RunE: s.run,
	}
	flags := command.Flags()
	flags.StringVar(&s.policy, "policy", "", "a policy file, or a directory of them")
	flags.StringVar(&s.compare, "compare", "", "another policy, to show who it would treat differently")
	flags.Var(&s.tolerance, "max-newly-stopped", "with --compare, exit 1 if the other policy newly stops more callers than this")
	flags.StringVar(&s.htmlPath, "html", "", "also write a report with plots to this file")
	flags.StringVar(&s.csvPath, "csv", "", "also write every affected caller to this file")
	flags.VarP(&s.format, "output", "o", "a report in tables, or a verdict for each line")
	replayFlags(flags, &s.options)
	flags.BoolVar(&s.options.Sandbox.Suppose, "suppose", false, "let attributes such as load=high set signals, as a live call's cannot")
	s.places.flags(flags)
	s.reader.flags(flags)
	return command
}

func (s *simulation) run(command *cobra.Command, paths []string) error {
	if err := errors.Join(s.checkFlags(paths), s.load()); err != nil {
		return err
	}
	logs, err := openLogs(paths)
	if err != nil {
		return err
	}
	defer logs.close()

	progress := command.ErrOrStderr()
	if s.format.String() == "jsonl" {
		if s.options.Verdicts = command.OutOrStdout(); isTerminal(s.options.Verdicts) {
			progress = io.Discard
		}
	}
	inputs, done := logs.inputs(progress, "replaying")
	report, err := simulate.Run(command.Context(), s.options, inputs...)
	if done(); err != nil {
		return err
	}
	if err := s.show(command, report); err != nil {
		return err
	}

	title := strings.Join(logs.names, ", ") + " against " + s.policy
	if s.compare != "" {
		title += ", compared with " + s.compare
	}
	writeHTML := func(w io.Writer) error { return report.WriteHTML(w, title) }
	return errors.Join(writeReport(s.htmlPath, writeHTML), writeReport(s.csvPath, report.WriteCSV), s.tolerance.Check(report))
}

func (s *simulation) checkFlags(logs []string) error {
	if s.tolerance.String() != "" && s.compare == "" {
		return errors.New("--max-newly-stopped needs a policy to --compare with")
	}
	if s.htmlPath != "" && filepath.Clean(s.htmlPath) == filepath.Clean(s.csvPath) {
		return errors.New("--html and --csv name one file")
	}
	for _, read := range append([]string{s.policy, s.compare}, logs...) {
		if sameFile(s.htmlPath, read) || sameFile(s.csvPath, read) {
			return fmt.Errorf("the report would overwrite %s; name another file", read)
		}
	}
	return nil
}

func (s *simulation) load() (err error) {
	if s.options.Policy, err = s.reader.load(s.policy); err != nil {
		return err
	}
	if s.compare != "" {
		if s.options.Compare, err = s.reader.load(s.compare); err != nil {
			return err
		}
	}
	s.options.Sandbox.Geography, err = s.places.open()
	return err
}

// show prints the tables, unless the output is verdicts. What was not tested reaches the terminal either way.
func (s *simulation) show(command *cobra.Command, report *simulate.Report) (err error) {
	if caveat := report.Caveat(); caveat != "" && (s.options.Verdicts != nil || !isTerminal(command.OutOrStdout())) {
		command.PrintErrln("warning:", strings.Join(append([]string{caveat}, report.Untested...), "\n  "))
	}
	if s.options.Verdicts == nil {
		err = report.WriteText(command.OutOrStdout())
	}
	for _, warning := range report.Warnings {
		command.PrintErrln("warning:", warning)
	}
	return err
}

// writeReport does nothing for an empty path. Only the owner may read the file, since it names callers.
func writeReport(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o600)
}
