package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

// quietPreferences turn off what a fresh profile would fetch or send by itself.
const quietPreferences = `
user_pref("app.normandy.enabled", false);
user_pref("app.update.disabledForTesting", true);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.region.network.url", "");
user_pref("browser.safebrowsing.update.enabled", false);
user_pref("browser.startup.page", 0);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("datareporting.usage.uploadEnabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("extensions.getAddons.cache.enabled", false);
user_pref("extensions.systemAddon.update.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("toolkit.telemetry.enabled", false);
`

// Firefox is driven by its own protocol, Marionette, since Debian has no geckodriver. It resolves no names.
type Firefox struct {
	conn   net.Conn
	reader *bufio.Reader
}

// StartFirefox runs Firefox with an empty profile until the test ends. It leaves its questions open, for Accept.
func StartFirefox(t testing.TB) *Firefox {
	t.Helper()
	addr, f := testenv.FreeAddr(t), new(Firefox)
	profile := filepath.Dir(testenv.WriteFile(t, "user.js", fmt.Sprintf("%suser_pref(%q, %s);\n", quietPreferences, "marionette.port", testenv.Port(t, addr))))
	testenv.Start(t, testenv.Command{
		Path: testenv.Tool(t, "firefox-esr"),
		Args: []string{"--headless", "--marionette", "--no-remote", "--profile", profile},
		// A release build ignores services.settings.server without the first.
		Env: []string{"MOZ_REMOTE_SETTINGS_DEVTOOLS=1", "MOZ_CRASHREPORTER_DISABLE=1", "HOME=" + profile},
		Ready: func() bool {
			f.conn, _ = net.Dial("tcp", addr) // it fails until Firefox listens
			return f.conn != nil
		},
	})
	t.Cleanup(func() { _ = f.conn.Close() })
	require.NoError(t, f.conn.SetDeadline(time.Now().Add(lifetime)))
	f.reader = bufio.NewReader(f.conn)
	_, err := f.read()
	require.NoError(t, err, "the greeting")
	_, err = f.call("WebDriver:NewSession", map[string]string{"unhandledPromptBehavior": "ignore", "pageLoadStrategy": "none"})
	require.NoError(t, err)
	return f
}

// Navigate starts to load an address.
func (f *Firefox) Navigate(url string) error {
	_, err := f.call("WebDriver:Navigate", map[string]string{"url": url})
	return err
}

// Evaluate gives the value of an expression in the page, as JSON.
func (f *Firefox) Evaluate(expression string) (string, error) {
	value, err := f.call("WebDriver:ExecuteScript", map[string]string{"script": "return " + expression})
	return string(value), err
}

// Accept says yes to the browser's open question. It fails if there is none.
func (f *Firefox) Accept() error {
	_, err := f.call("WebDriver:AcceptAlert", map[string]string{})
	return err
}

func (f *Firefox) call(command string, parameters map[string]string) (json.RawMessage, error) {
	encoded, _ := json.Marshal(parameters) // strings always encode
	message := fmt.Sprintf("[0,1,%q,%s]", command, encoded)
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return nil, err
	}
	text, err := f.read()
	if err != nil {
		return nil, err
	}
	var reply struct {
		kind, id int
		fault    *struct{ Error, Message string }
		result   struct{ Value json.RawMessage }
	}
	if err := json.Unmarshal(text, &[]any{&reply.kind, &reply.id, &reply.fault, &reply.result}); err != nil {
		return nil, err
	}
	if reply.fault != nil {
		return nil, errors.New(reply.fault.Error + ": " + reply.fault.Message)
	}
	return reply.result.Value, nil
}

func (f *Firefox) read() ([]byte, error) {
	var length int
	if _, err := fmt.Fscanf(f.reader, "%d:", &length); err != nil {
		return nil, err
	}
	text := make([]byte, length)
	_, err := io.ReadFull(f.reader, text)
	return text, err
}
