package prompt

import (
	"strings"

	"github.com/tidwall/gjson"
)

const (
	jsonSpace = " \t\r\n"
	// closeString ends a string that was cut short, which gjson would drop. The space takes up a
	// dangling backslash. After a whole value it changes nothing.
	closeString = ` "`
)

// latestTurn returns what the user last said in a request body. Anything else, including JSON
// that a user pasted, is plain text and is returned as it is.
func latestTurn(prompt string) string {
	body := strings.TrimLeft(strings.TrimPrefix(prompt[:min(len(prompt), maxBodyBytes)], "\ufeff"), jsonSpace)
	if !strings.HasPrefix(body, "{") {
		return prompt
	}
	var (
		isRequest bool
		texts     []string
		end       int
	)
	// Every field that can hold a turn is read, so that a decoy does not hide the real one.
	gjson.Parse(body + closeString).ForEach(func(key, value gjson.Result) bool {
		end = value.Index + len(value.Raw)
		switch key.Str {
		case "messages", "input", "prompt":
			isRequest = true
			texts = append(texts, userTexts(value)...)
		case "model", "system", "instructions", "tools":
			isRequest = true
		}
		rest := strings.TrimLeft(body[min(end, len(body)):], jsonSpace)
		if after, closed := strings.CutPrefix(rest, "}"); closed {
			isRequest = isRequest && strings.TrimLeft(after, jsonSpace) == ""
			return false
		}
		return true
	})
	if !isRequest {
		return prompt
	}
	return strings.Join(texts, "\n")
}

// userTexts reads a string, a batch of strings or a conversation. In a conversation the turn is
// the last run of user messages, which providers merge into one.
func userTexts(field gjson.Result) []string {
	if field.Type == gjson.String {
		return []string{field.Str}
	}
	if !field.IsArray() {
		return nil
	}
	var (
		texts    []string
		answered bool
	)
	field.ForEach(func(_, item gjson.Result) bool {
		role, content := "user", item
		if item.Type != gjson.String {
			role, content = tagged(item, "role", "content")
		}
		if role != "user" {
			answered = true
			return true
		}
		said, toolResultsOnly := contentTexts(content)
		if answered && !toolResultsOnly {
			texts, answered = texts[:0], false
		}
		texts = append(texts, said...)
		return true
	})
	return texts
}

// contentTexts returns the text parts of a user message. Anthropic sends tool results in the
// user's name; a message that holds nothing else does not start a new turn.
func contentTexts(content gjson.Result) (texts []string, toolResultsOnly bool) {
	if content.Type == gjson.String {
		return []string{content.Str}, false
	}
	toolResultsOnly = true
	content.ForEach(func(_, part gjson.Result) bool {
		kind, text := tagged(part, "type", "text")
		toolResultsOnly = toolResultsOnly && kind == "tool_result"
		if text.Type == gjson.String {
			texts = append(texts, text.Str)
		}
		return true
	})
	return texts, toolResultsOnly
}

// tagged reads two fields of an object in one pass. Of repeated keys the last counts, as it does
// for the model's server; gjson's Get would take the first.
func tagged(object gjson.Result, tagKey, valueKey string) (tag string, value gjson.Result) {
	object.ForEach(func(key, field gjson.Result) bool {
		switch key.Str {
		case tagKey:
			tag = field.Str
		case valueKey:
			value = field
		}
		return true
	})
	return tag, value
}
