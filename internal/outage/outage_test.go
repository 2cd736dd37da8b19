package outage

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFlappingTaskIsReportedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines strings.Builder
		log := NewLog(slog.New(slog.NewTextHandler(&lines, nil)), "down", "up")
		log.Note(context.Canceled)
		log.Note(nil)
		assert.Empty(t, lines.String())
		for range 150 {
			log.Note(io.EOF)
			log.Note(nil)
			time.Sleep(time.Second)
		}
		assert.Equal(t, 3, strings.Count(lines.String(), "msg=down error=EOF"))
		assert.Equal(t, 3, strings.Count(lines.String(), "msg=up"))
	})
}
