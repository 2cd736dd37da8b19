package ctl_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/live"
)

func read(text string) (*ctl.Sheet, error) {
	return ctl.ReadSheet("f.csv", strings.NewReader(text), admin.Override{Terms: admin.Terms{For: "1d"}})
}

func TestASheetReadsAsSpreadsheetsSaveIt(t *testing.T) {
	const clean = "account,quota,for\n\"José, Inc\",50,2h\nbob,0.5,\n"
	want, err := read(clean)
	require.NoError(t, err)
	require.Equal(t, admin.Attributes{{Key: "account", Value: "José, Inc"}}, want.Overrides[0].Attributes)
	require.Equal(t, []string{"2h", "1d"}, []string{want.Overrides[0].For, want.Overrides[1].For})
	require.Equal(t, 0.5, *want.Overrides[1].Quota)

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, saved := range []string{wide, "\ufeffaccount , Quota, For,\r\n \"José, Inc\", 50 ,2h,\r\n\r\nbob,0.5,,\r\n,,,\r\n",
		"Plans for March\r\raccount;quota;for\rJosé, Inc;50;2h\rbob;0,5\r", "account\tquota\tfor\nJosé, Inc\t50\t2h\nbob\t0.5\t\n"} {
		got, err := read(saved)
		require.NoError(t, err)
		require.Equal(t, want.Overrides, got.Overrides)
	}
}

func TestABadSheetNamesTheLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "holds no overrides",
		"ada,5\n":                          "f.csv:1: the header has no quota column",
		"account,quota\nada,5.000\n":       `f.csv:2: quota "5.000" could be thousands or a fraction`,
		"account,quota,note\nada,5,000,\n": "f.csv:2: the header has 3 columns and this line 4",
		"account,quota\n1.23457E+15,5\n":   `f.csv:2: account "1.23457E+15" is a long number that a spreadsheet has rounded`,
		"account,quota,Quota\n":            `"Quota" twice`,
		"account,quota\n\nada,5,000\n":     "f.csv:3: 3 cells under a header of 2",
		"account,quota\nada,\"5,000\"\n":   `f.csv:2: quota "5,000" could be thousands`,
		"account,quota\nada,\n":            "f.csv:2: the quota is empty",
		"account,quota\nada,NaN\n":         "not a number",
		"account,quota\nJos\xe9,5\n":       "f.csv:2: this line is not UTF-8",
		"account,quota\n\"ada,5\n":         "f.csv:2: extraneous or missing",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
	}
}

func FuzzReadSheet(f *testing.F) {
	f.Add("account,quota,note\nada,5,\"a\nb\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		if sheet, err := read(text); err == nil {
			require.NotEmpty(t, sheet.Overrides)
		}
	})
}

func TestACallersTextCannotSteerTheTerminal(t *testing.T) {
	text := ctl.CallersText(fleet.Sum{Snapshot: live.Snapshot{Heaviest: []live.Caller{{Name: "account=\x1b[2J\n\u202e", Domain: "d", Calls: 1}}}})
	require.Contains(t, text, `"account=\x1b[2J\n\u202e"`)
}
