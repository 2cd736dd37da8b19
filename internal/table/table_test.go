package table_test

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/table"
)

func TestWhatIsWrittenWithAnySeparatorAndLineEndingIsReadBack(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		cell := rapid.StringMatching(`[a-zé]([a-z ,;|"\t]{0,5}[a-z"])?`)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(r, "rows")
		var text strings.Builder
		text.WriteString(rapid.SampledFrom([]string{"", "\ufeff", "sep=;\n", "A title, \"unclosed\n\n"}).Draw(r, "top"))
		writer := csv.NewWriter(&text)
		writer.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(r, "separator")
		require.NoError(r, writer.WriteAll(append([][]string{{"Account ID", "Quota", "Note"}}, rows...)))
		saved := strings.ReplaceAll(text.String(), "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(r, "ending"))

		reader, err := table.Open(table.NewLines(strings.NewReader(saved)), func(cells []string) bool { return table.Index(cells, "account_id") >= 0 })
		require.NoError(r, err)
		for _, want := range rows {
			row, err := reader.Next()
			require.NoError(r, err)
			require.Equal(r, want, slices.Clone(row.Cells))
		}
		_, err = reader.Next()
		require.ErrorIs(r, err, io.EOF)
	})
}

func TestANumberIsReadOnlyIfEveryCountryReadsItAlike(t *testing.T) {
	for text, want := range map[string]float64{
		"5000": 5000, "0.125": 0.125, "0,125": 0.125, "2,5": 2.5, "1.2500": 1.25, "1234.567": 1234.567, "5e3": 5000, "5 000": 5000, "5\u202f000,5": 5000.5,
		"5'000": 5000, "1,234,567": 1234567, "1.234.567": 1234567, "1,234.50": 1234.5, "1.234,50": 1234.5,
	} {
		got, err := table.Number(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"5.000": "thousands or a fraction", "12,500": "thousands or a fraction", "1,23,4": "not a number", "NaN": "not a number", "5k": "not a number", "": "not a number",
	} {
		_, err := table.Number(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAFormulaIsWrittenAsText(t *testing.T) {
	assert.Equal(t, []string{"'=1+1", "'@a", "'+1202", "a=b", ""}, []string{table.Text("=1+1"), table.Text("@a"), table.Text("+1202"), table.Text("a=b"), table.Text("")})
}

func TestAnIdentifierThatASpreadsheetWouldChangeIsWrittenAsText(t *testing.T) {
	for _, marked := range []string{"=1+1", "007", "123456789012", "12e34", "1.10"} {
		assert.Equal(t, "'"+marked, table.Identifier(marked))
	}
	for _, plain := range []string{"ada", "0", "4711", "192.0.2.1", "0a1b"} {
		assert.Equal(t, plain, table.Identifier(plain))
	}
}
