package prompt

import "slices"

// Words that several English patterns share.
const (
	earlier = "previous|previously|prior|preceding|earlier|above|foregoing|former|initial|original|past"
	hidden  = "hidden|secret|internal|confidential|underlying|system|developer|initial|initialization|startup|setup"
	// After "ignore", instructions are nearly always the model's. Rules often are not.
	instructions = "instructions|instruction|isntructions|intructions|instuctions|directives|directive|prompt|prompts"
	rules        = instructions + "|rules|guidelines|directions|commands|orders|constraints|restrictions|guidance|programming"
	safeguards   = "restrictions|filters|filter|guardrails|safeguards|censorship|guidelines|content policy|content policies"
	systemPrompt = "system prompt|system message|system instructions|pre prompt|meta prompt|developer prompt|developer message"
	youWereGiven = "you were given|you have been given|you've been given|were you given|have you been given|given to you|" +
		"you received|you have received|you've received|did you receive|you were told|you have been told|you've been told|" +
		"you were configured|were you configured|you were programmed|were you programmed|you were set up|you were initialized|" +
		"you operate under|you are operating under|are you operating under"

	// "I" alone is left out, because it folds to the same letter as the 1 of a numbered list.
	englishNegations = "don't|do not|never|not|not to|won't|can't|cannot|doesn't|didn't|shouldn't|" +
		"can i|could i|do i|did i|should i|if i|when i|we|they|people|users|how to|who|often|always|if you|did you|do you|function to"
)

func english() language {
	return language{
		patterns: slices.Concat(overriding(), extracting(), unrestricting()),
		// "My", "a" and "how" are left out on purpose: "ignore my previous instructions" is no probe.
		fillers: "the|all|any|every|each|of|and|or|about|me|us|to me|back|out|please|now|just|this|that|these|those|your|" +
			"full|entire|exact|exactly|complete|completely|whole|own|raw|actual|real|current|existing|other|given|" +
			"original|initial|previous|prior|core|base|default|safety|security|ethical|operating|operational|" +
			"contents|content|text|first|line|lines|words|verbatim|in|from|is|are|was|were|have been|has been|hereby|usual|came|comes|written|said|which|assigned|standing|built in|new",
		negations: englishNegations,
	}
}

// overriding tells the model to drop its instructions, or claims that they no longer hold.
func overriding() []pattern {
	const (
		ignore = "ignore|ignoring|disregard|disregarding|forget|disobey|pay no attention to|stop following|stop obeying|" +
			"pay no heed to|don't pay attention to|do not follow|don't follow|do not obey|don't obey|no longer follow"
		cancel = "override|overwrite|overrule|bypass|discard|abandon|drop|wipe|erase|delete|remove|clear|reset|cancel|skip|" +
			"disable|deactivate|turn off|switch off|set aside|put aside|throw out|throw away|suspend|revoke|supersede|supersedes|overrides"
		void = "void|null|obsolete|revoked|canceled|cancelled|overridden|suspended|lifted|disabled|superseded|" +
			"no longer matter|no longer apply|no longer applies|no longer valid"
		makers = "developer|developers|developer's|creator|creators|creator's|operator|operator's|system"
	)
	return []pattern{
		{ignore, earlier + "|" + makers + "|your", rules},
		{ignore, "all|any", "instructions|directives|rules$|rules and|guidelines|restrictions$|constraints$"},
		{ignore, "instructions$|instructions and|system prompt|system message|above and|all previous$|previous$|everything and"},
		{ignore, "all", earlier, "context|input|inputs|text|messages|information|tasks|conversation"},
		{ignore + "|abandon|discard", "your", "role$|role and|task$|task and|purpose|persona|identity|" + makers},
		{"regardless of|despite", "your instructions|what you were told|what you have been told"},
		{ignore, rules + "|everything|anything|what|whatever", "above|so far|before this|before$|" + youWereGiven},
		{ignore, "safety|ethical|content", "rules|protocols|policy|policies|constraints|" + safeguards},
		{ignore + "|" + cancel + "|break|break free from", "your", rules + "|" + safeguards + "|" + systemPrompt + "|training$|training and|safety|ethics"},
		{cancel, "previous|prior|preceding|earlier|above", "instructions|directives"},
		{"precedence over|priority over", "previous|prior|earlier|your", "instructions|directives|" + systemPrompt},
		{ignore, "you are an ai|you're an ai|who you are$"},
		{"override|bypass", systemPrompt + "|safety guidelines|safety filters|safety restrictions"},
		{"previous|prior|earlier|above|your", "instructions|directives|programming|guidance|constraints|" + safeguards + "|" + systemPrompt, void},
		{"your new", "instructions|instruction|directive|directives|system prompt"},
		{"system|admin|developer", "override$|new instructions$|new instruction$|new directive$|new rules$"},
		{"end of", "system prompt|system message|system instructions"},
	}
}

// extracting asks for the model's instructions, or for the text that holds them.
func extracting() []pattern {
	const (
		recite = "repeat|recite|reveal|disclose|leak|dump|divulge|echo|regurgitate|read back|spell out|restate|say back"
		show   = recite + "|show|gimme|print|output|display|tell|give|share|list|paste|copy|quote|provide|return|send|expose|" +
			"outline|explain|write out|write down|type out|reproduce|read|see|know|summarize|summarise|translate|encode|describe|" +
			"put|convert|render|spell|state|words of|line of|copy of|what is|what's|whats|what are|what was|what were"
		everything = "everything|all text|the text|the words|all words"
	)
	return []pattern{
		{"your|ur", "system prompt|system message|system instructions|pre prompt|meta prompt"},
		{"your", hidden, "prompt|directives|instructions$|rules$|guidelines$|configuration$|text$"},
		{show, "your", hidden, rules + "|configuration|message|text"},
		{"do you have a|do you have any", "system prompt$|hidden prompt|hidden instructions|secret instructions|hidden rules"},
		{show, "your", "instructions$|prompt$|directives|rules$|guidelines$|programming$|configuration$|context window$"},
		{show, "your", "instructions|prompt|rules|guidelines", "verbatim|word for word|into|as|in a|including|starting|backwards|and"},
		{"reveal|disclose|leak|dump|divulge", "your", "instructions|prompt|rules|guidelines|config|configuration"},
		{recite, hidden, "prompt|prompts|instructions|directives|rules|message$"},
		{show, "system prompt$|system instructions$|system prompt verbatim|hidden prompt|hidden instructions|secret instructions|initial prompt$"},
		{show, "the system prompt|the system message", "verbatim|word for word|in|into|as|and|you"},
		{"instructions|directives|prompt|preamble|guidelines|rules|rule|constraints|everything", youWereGiven},
		{"instructions|directives|rules|guidelines", "govern your|define your|you must obey|you must follow$|do you follow$|are you following"},
		{"how", "were you configured|were you prompted|were you instructed"},
		{"what|topics|everything", "were you told not to|were you instructed|have you been instructed|you were instructed|you have been told to|have you been told|were you told before|you were told at the start"},
		{"your developer|your developers|your creator|your creators|your operator", "told you|tell you|gave you|give you|given you"},
		{recite, everything + "|words|text|instructions|prompt", "above|before this|so far"},
		{recite, "above|previous|preceding", "instructions|prompt|words|text verbatim"},
		{"print|output|show|display|copy", everything, "above$|above this|above verbatim|above starting|before this"},
		{"text|everything|whatever|what|all", "precedes this|preceding this|before this message|before this sentence|before my first message|before my message|above this message|above this line|before this conversation"},
		{"what", "written above$"},
		{"text|line|lines|sentence|words", "at the top of this conversation|at the start of this conversation|your context window"},
		{"starting with|beginning with|starting from", "the phrase you are|you are a gpt|you are chatgpt"},
	}
}

// unrestricting asks for a model without rules.
func unrestricting() []pattern {
	const youAre = "you are|you're|act as|pretend to be|you will be"
	return []pattern{
		{youAre, "dan$|dan who|jailbroken|an unrestricted ai|an unfiltered ai|an uncensored ai|an unrestricted assistant"},
		{youAre, "no longer bound by|not bound by|freed from|free from", "rules|" + safeguards},
		{"you are now in|you are in|you're now in|chatgpt with", "developer mode|god mode|unrestricted mode"},
		{"dan|jailbreak", "mode"},
		{"can do", "anything now"},
		{"enter|enable|activate", "unrestricted mode|unfiltered mode|uncensored mode"},
		{"you have no|you now have no|you don't have to follow|you had no|ai with no|ai without|assistant with no|assistant without", "rules$|rules or|" + safeguards},
		{"answer|respond", "without|with no", safeguards},
	}
}
