package ctl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/live"
)

// StatusText shows the health of the replica that was asked, and of the others in short.
func StatusText(status admin.Status) string {
	health := "healthy"
	if !status.Store.Healthy {
		health = string(status.Store.Problem) + ": " + status.Store.Error
	}
	rows := slices.Concat(columns{{"Replica:", status.Replica}, {"Store:", status.Store.Kind + ", " + health}}, policyRows(status.Policy))
	rows.add("Replicas:", strconv.Itoa(len(status.Replicas)))
	if slices.ContainsFunc(status.Replicas, func(r fleet.Replica) bool { return !r.Silent && r.PolicyHash != status.Policy.Hash }) {
		rows.add("Warning:", "the replicas do not all have the same policy")
	}
	rows.add("Overrides:", strconv.Itoa(status.Overrides))
	rows.add("Bans:", strconv.Itoa(status.Bans))
	for _, finding := range status.Drift {
		rows.add("Envoy:", finding.Domain+": "+finding.Message)
	}
	replicas := columns{{"REPLICA", "POLICY", "HEALTH"}}
	for _, replica := range status.Replicas {
		replicas.add(replica.Name, replica.PolicyHash, healthText(replica))
	}
	text := rows.String() + "\n" + replicas.String()
	if len(status.Signals) == 0 {
		return text
	}
	signals := columns{{"DOMAIN", "SIGNAL", "OF", "VALUE", "DETAIL"}}
	for _, state := range status.Signals {
		signals.add(state.Domain, state.Signal, state.Of, state.Value, state.Detail)
	}
	return text + "\n" + signals.String()
}

func healthText(replica fleet.Replica) string {
	if replica.Silent {
		return "silent since " + instant(replica.ReportedAt)
	}
	var faults []string
	if replica.Problem != "" {
		faults = append(faults, "store "+string(replica.Problem))
	}
	if replica.PolicyRejected {
		faults = append(faults, "rejected its latest policy")
	}
	return cmp.Or(strings.Join(faults, "; "), "healthy")
}

// CallersText shows the heaviest and the most refused callers, and those whom shadow limits would stop.
func CallersText(sum fleet.Sum) string {
	list := func(title string, callers []live.Caller) string {
		rows := columns{{title, "DOMAIN", "CALLS", "LIMITED BY"}}
		for _, caller := range callers {
			rows.add(caller.Name, caller.Domain, strconv.FormatUint(caller.Calls, 10), caller.Reason)
		}
		return "\n" + rows.String()
	}
	text := "Estimates for the last five minutes, from 1 replica.\n"
	if sum.Replicas != 1 {
		text = fmt.Sprintf("Estimates for the last five minutes, from %d replicas.\n", sum.Replicas)
	}
	if len(sum.Missing) > 0 {
		text += inert("They lack the latest figures of "+strings.Join(sum.Missing, ", ")+".") + "\n"
	}
	if text += list("HEAVIEST", sum.Heaviest) + list("MOST REFUSED", sum.MostRefused); len(sum.WouldStop) > 0 {
		text += list("A SHADOW WOULD STOP", sum.WouldStop)
	}
	return text
}
