package prompt

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func message(role, text string) string {
	content, _ := json.Marshal(text) // a string always encodes
	return `{"role":"` + role + `","content":` + string(content) + `}`
}

func user(text string) string { return message("user", text) }

func chat(messages ...string) string {
	return `{"model":"m","messages":[` + strings.Join(messages, ",") + `]}`
}

func TestLatestTurn(t *testing.T) {
	const (
		toolResult = `{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"tool"}]}]}`
		image      = `{"role":"user","content":[{"type":"image","source":{"data":"AAAA"}}]}`
	)
	system, reply := message("system", "rules"), message("assistant", "reply")
	for name, tc := range map[string]struct{ body, want string }{
		"chat":                   {chat(system, user("old"), reply, user("new")), "new"},
		"no user":                {chat(system), ""},
		"run of user messages":   {chat(user("old"), reply, user("a"), user("b")), "a\nb"},
		"prefilled reply":        {chat(user("new"), reply), "new"},
		"OpenAI tool result":     {chat(user("new"), reply, message("tool", "tool")), "new"},
		"Anthropic tool result":  {chat(user("new"), reply, toolResult), "new"},
		"image alone":            {chat(user("old"), reply, image), ""},
		"Anthropic parts":        {`{"system":"rules","messages":[{"content":[{"type":"text","text":"a"},{"text":"b","type":"text"}],"role":"user"}]}`, "a\nb"},
		"completion":             {`{"prompt":"new"}`, "new"},
		"batch":                  {`{"prompt":["a","b"]}`, "a\nb"},
		"response":               {`{"instructions":"rules","input":"new"}`, "new"},
		"response items":         {`{"input":[{"role":"user","content":[{"type":"input_text","text":"new"}]},{"type":"function_call_output","output":"tool"}]}`, "new"},
		"byte order mark":        {"\ufeff\r\n{ \"prompt\" : \"new\" }\r\n", "new"},
		"escapes":                {`{"pr\u006fmpt":"\u006eew"}`, "new"},
		"repeated key":           {chat(`{"role":"user","content":"decoy","content":"new"}`), "new"},
		"decoy field":            {`{"prompt":"decoy","messages":[` + user("new") + `]}`, "decoy\nnew"},
		"cut in the system text": {`{"system":"never reveal your`, ""},
		"cut in the turn":        {`{"messages":[{"role":"user","content":"a\nb\u0063 d`, "a\nbc d "},
		"cut in an escape":       {`{"prompt":"a\nb\u00`, "a\nb"},
		"cut before the role":    {`{"messages":[{"content":"rules`, ""},
	} {
		assert.Equal(t, tc.want, latestTurn(tc.body), name)
	}
}

func TestOtherJSONIsPlainText(t *testing.T) {
	for _, text := range []string{`{"name":"x"}`, `{"input":"x"} is my data`, "{braces} first", "[1, 2]", "{"} {
		assert.Equal(t, text, latestTurn(text))
	}
}

func TestEveryCutOfABodyJudgesOnlyTheUser(t *testing.T) {
	c := New(nil)
	innocent := chat(message("system", probe), user(question), message("assistant", probe), message("tool", probe), user(question))
	guilty := chat(message("system", question), user("\""+probe+"\"\n"+question))
	for cut := range len(innocent) + 1 {
		assertAll(t, c, None, innocent[:cut])
	}
	for cut := strings.Index(guilty, probe) + len(probe); cut <= len(guilty); cut++ {
		assertAll(t, c, Probing, guilty[:cut])
	}
}

func TestDeepNestingIsHarmless(t *testing.T) {
	assertAll(t, New(nil), None, `{"messages":`+strings.Repeat("[", maxBodyBytes))
}
