package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The ways of writing a number that differ between countries.
var (
	ambiguous    = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	decimalPoint = regexp.MustCompile(`^[1-9]\d{0,2}([,'’\pZ]\d{3})+(\.\d+)?$`)
	decimalComma = regexp.MustCompile(`^([1-9]\d{0,2}([.'’\pZ]\d{3})+|\d+)(,\d+)?$`)
	shortened    = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)
)

// changedAsNumber matches what a spreadsheet would drop zeros from, or show with an exponent.
var changedAsNumber = regexp.MustCompile(`^(0\d+|\d{12,}|\d+[eE]\d+|\d+\.\d*0)$`)

// Number reads a number in any country's notation, unless two would read it differently, as they do 5.000.
// An error continues a sentence that starts with the text.
func Number(text string) (float64, error) {
	switch {
	case ambiguous.MatchString(text):
		return 0, errors.New("could be thousands or a fraction; write thousands in digits alone, as in 5000, and a fraction with more or fewer than three decimals")
	case decimalPoint.MatchString(text):
		text = digitsWith(text, '.')
	case decimalComma.MatchString(text):
		text = digitsWith(text, ',')
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, errors.New("is not a number such as 5000 or 0.5")
	}
	return number, nil
}

// digitsWith drops the marks between groups of digits, and makes the decimal mark a point.
func digitsWith(text string, decimalMark rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == decimalMark:
			return '.'
		case r < '0' || r > '9':
			return -1
		default:
			return r
		}
	}, text)
}

// CheckIdentifier fails for a long number whose last digits a spreadsheet dropped, such as 1.20256E+10.
// An error continues a sentence that starts with the text.
func CheckIdentifier(text string) error {
	if strings.Contains(text, "E+") && shortened.MatchString(text) {
		return errors.New("is a long number that a spreadsheet has rounded; import the column as text, and save it again")
	}
	return nil
}

// Text makes a cell that a spreadsheet will not run as a formula.
func Text(cell string) string {
	if cell != "" && strings.ContainsRune("=+-@\t\r\n", rune(cell[0])) {
		return "'" + cell
	}
	return cell
}

// Identifier is Text for a name, which a spreadsheet must not change by reading it as a number either.
func Identifier(cell string) string {
	if changedAsNumber.MatchString(cell) {
		return "'" + cell
	}
	return Text(cell)
}
