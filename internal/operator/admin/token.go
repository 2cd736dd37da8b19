package admin

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Token is where a server or a client gets the admin token.
type Token struct{ Text, File string }

// Flags declares the token's flags.
func (t *Token) Flags(flags *pflag.FlagSet) {
	flags.StringVar(&t.Text, "admin-token", "", "the admin port's bearer token; other users can see a flag, so prefer WEIR_ADMIN_TOKEN or the file")
	flags.StringVar(&t.File, "admin-token-file", "", "a file with the admin port's bearer token")
}

// ReadOnlyFlags declares the flags of the token that can change nothing.
func (t *Token) ReadOnlyFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.Text, "admin-read-token", "", "a bearer token that only reads quotas and usage; prefer WEIR_ADMIN_READ_TOKEN or the file")
	flags.StringVar(&t.File, "admin-read-token-file", "", "a file with the read-only token")
}

// Read returns the token, or "" if none was asked for. A blank one is an error, lest a port be left open by mistake.
func (t Token) Read() (string, error) {
	switch {
	case t == Token{}:
		return "", nil
	case t.Text != "" && t.File != "":
		return "", errors.New("give the admin token or its file, not both")
	case t.File != "":
		content, err := os.ReadFile(t.File)
		if err == nil {
			content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
		}
		if err != nil {
			return "", fmt.Errorf("reading the admin token: %w", err)
		}
		t.Text = string(content)
	}
	token := strings.TrimSpace(t.Text)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("the admin token must be one line of printable ASCII, and not blank")
	}
	return token, nil
}
