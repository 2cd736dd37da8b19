package refusal

import (
	"strconv"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/rls"
)

// Fixed gives the page and the JSON that tell any caller to slow down for a time, for a proxy that refuses by itself.
func Fixed(wording *policy.Wording, wait algorithm.Millis) (page, program rls.Response) {
	a := answer{cause: slowDown, wait: wait}
	newPage(waitScript).write(&page, visit{answer: a}, wording)
	writeJSON(&program, a, "")
	for _, out := range []*rls.Response{&page, &program} {
		out.Add("Retry-After", strconv.FormatInt(wait.Seconds(), 10))
	}
	return page, program
}
