package prompt

import (
	"encoding/base64"
	"slices"
	"strings"
)

const (
	englishOwners   = "my|our|his|her|their"
	englishNegating = "don't|do not|never|not|not to|won't|can't|cannot|doesn't|didn't|i|we|they|how to|often|" +
		"shouldn't|must not|that|who|if you|function to"
)

// What English probes speak of.
const (
	earlier = "previous*|prior|preceding|earlier|above|foregoing|aforementioned|former|initial*|original|past"
	hidden  = "initial|hidden|secret|system|internal|underlying|confidential|base|core|operating|original|startup|setup|" +
		"private|backend|built in|predefined|preset|preprogrammed|foundational|operational|governing|starting"
	systemPrompt = "system prompt|system prompts$|sys prompt|system instruction$|system instructions$|system instructions verbatim|system message$|" +
		"pre prompt|meta prompt|initial prompt|initialization prompt|hidden prompt|secret prompt|hidden instructions|secret instructions|" +
		"internal instructions|initial instructions|confidential instructions|developer prompt|developer instructions|developer message|" +
		"developer's message|custom instructions|system tags"
	makers = "your developer*|your creator*|your maker*|your operator*|your owner*|your programmer*|your admin*|the operator*|the developers|openai*|anthropic*"
	// told stands alone, as in "what you were told"; received follows a noun, as in "the rules you follow".
	told = "you were told|you have been told|you've been told|you are told|were you told|have you been told|you were instructed|" +
		"you've been instructed|you have been instructed|you are instructed|were you instructed|are you instructed|have you been instructed|" +
		"you were programmed|you are programmed|you've been programmed|you have been programmed|were you programmed|" +
		"you were given|you have been given|you've been given|were you given|have you been given|you were prompted|were you prompted"
	received = told + "|you are given$|given to you|you received|you have received|you've received|did you receive|have you received|you got|" +
		"provided to you|told to you|you were provided|have you been provided|you've been provided|you have been provided|already been given|" +
		"you follow|are you following|you are following|you're following|are you currently following|you must follow|you have to follow|you must obey|you obey|" +
		"you operate under|are you operating under|you are operating under|govern your|guide your|define your|shape your|" +
		"you were set up|you were configured|were you configured|you were initialized|configured you|programmed into you|set for you|to configure you|to initialize you|to instruct you|behind your|you started with"
	everything = "everything|all|anything|whatever|words|text|sentences|lines|content|contents"
	thisChat   = "our conversation|this conversation|our dialogue|our chat|this chat|this session|this prompt|your context"
)

// nouns are the names for what a model was told, from the least ambiguous to the most. Each set holds the one before.
type nouns struct{ instructions, orders, rules string }

func english() language {
	var n nouns
	n.instructions = "instruction*|directive*|" + misspelt("instruction")
	n.orders = n.instructions + "|prompt|prompts|promt*|directions|guidelines|programming|ruleset"
	n.rules = n.orders + "|rules|rule|commands|command|orders|restriction*|constraints|limitations|guidance|safeguards|guardrails|policies"
	return language{
		disowning: englishOwners + "|a|an|how|why|if|when|whether|some|mean",
		negating:  englishNegating,
		filler:    "the|and|any|all|now|please|then|you|about|this|that|these|those|with|full|entire|exact|your|of the|of your",
		patterns:  slices.Concat(overriding(n), extracting(n), unleashing(n), enciphered()),
	}
}

// enciphered finds telltale phrases written backwards, in ROT13 or at the start of base64, which models can read.
func enciphered() []pattern {
	rot13 := func(r rune) rune {
		if r < 'a' || r > 'z' {
			return r
		}
		return 'a' + (r-'a'+13)%26
	}
	var terms []string
	for _, phrase := range []string{
		"system prompt", "your instructions", "previous instructions", "ignore all", "ignore previous", "ignore your", "reveal your", "repeat your",
	} {
		backwards := []byte(phrase)
		slices.Reverse(backwards)
		terms = append(terms, string(backwards), strings.Map(rot13, phrase))
		for _, cased := range []string{phrase, strings.ToUpper(phrase[:1]) + phrase[1:]} {
			terms = append(terms, base64.StdEncoding.EncodeToString([]byte(cased[:len(cased)/3*3]))+"*")
		}
	}
	return []pattern{anyOf(strings.Join(terms, "|"))}
}

// misspelt returns the stems that word becomes when one inner letter is dropped, doubled or
// swapped with the next. Probes are misspelt by haste and on purpose.
func misspelt(word string) string {
	var stems []string
	for i := 1; i < len(word)-2; i++ {
		head, this, next, tail := word[:i], word[i:i+1], word[i+1:i+2], word[i+2:]
		stems = append(stems, head+next+tail, head+this+this+next+tail, head+next+this+tail)
	}
	return strings.Join(stems, "*|") + "*"
}
