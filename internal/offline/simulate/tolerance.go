package simulate

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Tolerance is how many callers a compared policy may newly stop: a number, or a percentage of all.
// The zero value only rules out a policy that stops nearly every request. It is a flag's value.
type Tolerance struct {
	text    string
	amount  float64
	percent bool
}

func (t *Tolerance) Type() string   { return "N|N%" }
func (t *Tolerance) String() string { return t.text }

// Set reads 10 or 0.5%.
func (t *Tolerance) Set(text string) error {
	digits, percent := strings.CutSuffix(text, "%")
	amount, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || !(amount >= 0) || !percent && amount != math.Trunc(amount) {
		return errors.New("give a number of callers, such as 10, or a share of them, such as 0.5%")
	}
	*t = Tolerance{text, amount, percent}
	return nil
}

// Check fails if the report's comparison is past the tolerance, or cannot show that it is not.
func (t *Tolerance) Check(r *Report) error {
	c := r.Comparison
	if c == nil {
		return nil
	}
	stopped, most := uint64(len(r.Callers.Where((*Caller).NewlyStopped))), t.amount
	if t.percent {
		most *= float64(r.Callers.Total) / 100
	}
	switch admitted := r.Counts.Total() - r.Counts.Stopped(); {
	case t.text == "" && 10*c.NewlyStopped > 9*admitted:
		return fmt.Errorf("the other policy stops %s of the requests that the first admits; if that is meant, add --max-newly-stopped 100%%", share(c.NewlyStopped, admitted))
	case t.text == "":
		return nil
	case float64(stopped) > most:
		return fmt.Errorf("the other policy newly stops %s of %s callers (%s), and --max-newly-stopped is %s", number(stopped), number(r.Callers.Total), share(stopped, r.Callers.Total), t.text)
	case c.Blind:
		return errors.New("no limit of the other policy applied to any request, so this traffic cannot show whom it would stop")
	default:
		return nil
	}
}
