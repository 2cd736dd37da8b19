package compat_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

type recordedAnswer struct {
	OverallCode string
	Statuses    []recordedStatus
}

type recordedStatus struct {
	Code, Unit, Name string
	Limit, Remaining uint32
}

func recordOf(answer *rlsv3.RateLimitResponse) recordedAnswer {
	record := recordedAnswer{OverallCode: answer.GetOverallCode().String()}
	for _, status := range answer.GetStatuses() {
		s := recordedStatus{Code: status.GetCode().String(), Remaining: status.GetLimitRemaining()}
		if limit := status.GetCurrentLimit(); limit != nil {
			s.Limit, s.Unit, s.Name = limit.GetRequestsPerUnit(), limit.GetUnit().String(), limit.GetName()
		}
		record.Statuses = append(record.Statuses, s)
	}
	return record
}

// The corpus is public files, each with envoyproxy/ratelimit's answers to calls at one instant.
func TestRecordedAnswersAreReproduced(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(t), "..", "shared", "corpus", "*.yaml"))
	if len(paths) == 0 {
		t.Skip("optional: there is no corpus beside the repository")
	}
	answers := 0
	for _, path := range paths {
		rules, err := os.ReadFile(path)
		require.NoError(t, err)
		records, err := os.ReadFile(strings.TrimSuffix(path, ".yaml") + ".answers.jsonl")
		require.NoError(t, err)
		r := newReplica(t, memory.New(memory.Options{Clock: storetest.NewClock().Now}), string(rules), nil)
		for line := range strings.Lines(string(records)) {
			var record struct {
				Request json.RawMessage
				Answer  recordedAnswer
			}
			var call rlsv3.RateLimitRequest
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			require.NoError(t, protojson.Unmarshal(record.Request, &call))
			require.Equal(t, record.Answer, recordOf(r.ask(&call)), "%s: %s", path, record.Request)
			answers++
		}
	}
	t.Logf("%d answers for %d files", answers, len(paths))
}
