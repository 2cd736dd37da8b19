package signals

import (
	"github.com/weir-rls/weir/internal/serving/signals/cadence"
	"github.com/weir-rls/weir/internal/serving/signals/load"
	"github.com/weir-rls/weir/internal/serving/signals/promptrisk"
	"github.com/weir-rls/weir/internal/serving/signals/reputation"
	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/internal/serving/signals/signedin"
	"github.com/weir-rls/weir/internal/serving/signals/surge"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// definitions lists every signal. They judge a call in this order, and a stored profile holds their
// parts in this order, so a new signal goes at the end.
func definitions() []signal.Definition {
	return []signal.Definition{
		load.Definition(),
		surge.Definition(),
		reputation.Definition(),
		promptrisk.Definition(),
		cadence.Definition(),
		signedin.Definition(),
	}
}

// Compilable describes the signals to the policy compiler.
func Compilable() (all []compile.Signal) {
	for _, definition := range definitions() {
		all = append(all, definition.Signal)
	}
	return all
}
