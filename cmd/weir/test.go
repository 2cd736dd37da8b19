package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/offline/cases"
)

func testCommand() *cobra.Command {
	var (
		reader policyReader
		places geographyFlag
		path   string
	)
	command := &cobra.Command{
		Use:   "test --policy PATH FILE...",
		Short: "Run a policy's test cases, on a virtual clock",
		Long: "Run a policy's test cases on a virtual clock, with no Redis and no Envoy. The exit status is 1 if any fails. A FILE looks like\n\n" +
			"  cases:\n    - name: the sixth SMS to one number is refused\n      steps:\n" +
			"        - {send: {action: sms, target: \"+12025550123\"}, times: 5, expect: allow}\n" +
			"        - {send: {action: sms, target: \"+12025550123\"}, expect: refuse, limit: sms-per-number}\n        - {wait: 1h}",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			compiled, err := reader.load(path)
			if err != nil {
				return err
			}
			geography, err := places.open()
			if err != nil {
				return err
			}
			all, err := readCases(files)
			if err != nil {
				return err
			}
			failed := 0
			for _, c := range all {
				for _, warning := range c.Misspelt(compiled) {
					command.PrintErrln(warning)
				}
				failure, err := c.Run(command.Context(), compiled, geography)
				if err != nil {
					return err
				} else if failure != nil {
					fmt.Fprintln(command.OutOrStdout(), failure)
					failed++
				}
			}
			if fmt.Fprintf(command.OutOrStdout(), "Cases: %d passed, %d failed\n", len(all)-failed, failed); failed > 0 {
				return errReported
			}
			return nil
		},
	}
	command.Flags().StringVar(&path, "policy", "", "a policy file, or a directory of them")
	places.flags(command.Flags())
	reader.flags(command.Flags())
	return command
}

func readCases(paths []string) (all []*cases.Case, err error) {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		// One byte past the limit is enough for the reader to refuse the file.
		data, err := io.ReadAll(io.LimitReader(file, cases.MaxFileBytes+1))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		read, err := cases.Read(path, data)
		if err != nil {
			return nil, err
		}
		all = append(all, read...)
	}
	return all, nil
}
