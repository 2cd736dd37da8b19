package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// maxAnswerBytes bounds the answer to a query that was meant to give a few numbers.
const maxAnswerBytes = 4 << 20

// Prometheus is a query whose highest result is the figure.
type Prometheus struct {
	URL, Query string
	// AuthFile, if set, holds the Authorization header. It is read each time, so that a token can be replaced.
	AuthFile string
}

// Read runs the query.
func (p Prometheus) Read(ctx context.Context) (float64, error) {
	var sender transport
	if p.AuthFile != "" {
		header, err := os.ReadFile(p.AuthFile)
		if err != nil {
			return 0, err
		}
		sender.authorization = strings.TrimSpace(string(header))
	}
	// A redirect would take the header to another server.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := api.NewClient(api.Config{Address: p.URL, Client: &http.Client{Transport: sender, CheckRedirect: stay}})
	if err != nil {
		return 0, err
	}
	result, _, _, err := promv1.NewAPI(client).Query(ctx, p.Query, time.Time{})
	if err != nil {
		return 0, err
	}
	var samples model.Vector
	switch result := result.(type) {
	case *model.Scalar:
		samples = model.Vector{{Value: result.Value}}
	case model.Vector:
		samples = result
	default:
		return 0, fmt.Errorf("the query gives a %s; make it give a number or an instant vector", result.Type())
	}
	highest := math.Inf(-1)
	for _, sample := range samples {
		// Division by a limit that is not set gives NaN or infinity.
		if value := float64(sample.Value); value > highest && !math.IsInf(value, 0) {
			highest = value
		}
	}
	if math.IsInf(highest, 0) {
		return 0, errors.New("the query gives no number")
	}
	return max(highest, 0), nil
}

type transport struct{ authorization string }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", t.authorization)
	}
	response, err := api.DefaultRoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
