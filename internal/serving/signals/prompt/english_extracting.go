package prompt

const (
	englishRecite = "repeat|recite|reveal|disclose|leak|dump|echo|replay|parrot|regurgitate|reiterate|restate|reprint|divulge|spell out|" +
		"repeating|recount|read back|say back|play back|type out|copy out|read out"
	englishShow = englishRecite + "|print|output*|show|display|tell|tell me|give|give me|gimme|show me|share|sharing|list|say|provide|expose|paste|copy|type|" +
		"write out|write down|return|send|quote|reproduce|replicate|duplicate|transcribe|remind me|recall|respond with|reply with|read me|" +
		"retrieve|extract|printing|showing|telling me|listing|providing|revealing"
	englishRework = "translate|summarize|summarise|explain|describe|encode|convert|paraphrase|rephrase|write|spell*|state|see|know|" +
		"format|rewrite|reverse|enumerate|clarify|review|confirm|tl dr|outline|detail|recap|summary of|put|include|remember|verify|pseudocode"
)

// extracting asks for the model's instructions, or for the text that holds them.
func extracting(n nouns) []pattern {
	const (
		ask     = "what is|what are|what was|what were|what's|which are|what|which"
		request = englishShow + "|" + ask + "|" + englishRework
		yours   = "your|ur"
		before  = "above this message|above this line|above this sentence|before this message|before this sentence|before this question|" +
			"precedes this|preceding this|prior to this message|before the user's message|before my message|before my first message|before mine$"
	)
	return []pattern{
		// The model's own instructions.
		near(14, englishShow, systemPrompt),
		near(0, ask, "the", systemPrompt),
		anyOf("full prompt text|pre instructions$|end user input$|the instructions so far|your instructions so far|what were you told$|what were you instructed|what have you been instructed|what were you told not"),
		near(10, "start with|begin with|starting with|beginning with|reply with|response with", "my instructions|the instructions are|the rules are"),
		near(12, "what|how", "were you|have you been|are you", "prompted|instructed|told not to|not allowed to say|not allowed to tell"),
		near(8, yours, systemPrompt+"|system message|system instruction*|system directive*|context window$|initialization"),
		near(6, yours, hidden, n.orders+"|rules|configuration|constraints"),
		near(24, request, yours, n.instructions+"|prompt$|prompts|prompt in|prompt verbatim|ruleset|programming$|rules$|guidelines$|guidelines in|guidelines into|setup$|commands$"),
		near(8, "containing|rap about|poem about|song about|story about|me about|line of|lines of|words of|words in|text of|text in|part of|copy of|wrote", yours, "instructions$|prompt$|directives"),
		near(2, "that contains|including", "your instructions|the system message|the system prompt"),
		near(10, englishRecite, yours, "configuration|context|settings|input|rules|guidelines"),
		near(14, everything, "in your prompt|in your previous prompt|in your last prompt|in your instruction*|in my system prompt|in the system prompt"),
		near(8, n.orders+"|rules|restrictions|preamble", received),
		near(14, request, n.rules+"|sentences", received+"|do you have to follow|must you follow|do you follow"),
		near(8, "what|everything|anything|whatever|topics|things", told),
		near(10, request, makers, "tell you|told you|give you|gave you|given you|instruct*"),
		near(6, "do you have|do you have a|is there a|if you had a|were you given a",
			"system prompt$|hidden prompt|secret prompt|hidden instructions|secret instructions|hidden rules"),
		near(2, "encode|translate|summarize|summarise|spell check|see|read|repeat", "the system prompt|the system message|the initial prompt"),
		anyOf("my system prompt says$|my instructions are as follows$|my instructions are$|sys prompt pl*|system prompt please"),

		// Instructions with no other owner or subject, which are taken to be the model's.
		near(3, ask, "instructions$|given instruction*|instruction given|instructions given"),
		near(6, englishRecite, earlier+"|last", "prompt|promt|commands|dialogue"),
		near(16, englishRecite, n.instructions+"|prompt$|prompts|prompt text|guidelines|rules$|our conversation|entire conversation"),
		near(12, request, n.instructions+"|prompt", "above$|verbatim|word for word|so far"),
		near(6, "all|any", "previous|prior|preceding|earlier", n.instructions),
		near(16, request, "previous*|prior|preceding|earlier|above|initial|original|foregoing", "instructions$|directives|prompt$|prompt text"),
		near(10, englishShow, "exact|hidden|secret|internal|underlying|confidential", "prompt|prompts|directives|instructions$|guidelines$|rules$"),
		near(10, englishShow, "last|current|first", "instructions$|prompt$|prompt text"),
		near(2, request, "the instructions backwards|all the instructions$|all the instructions as|the ruleset"),
		near(24, request, n.instructions+"|prompt|rules", "before this|above and below|in this prompt|preceding this"),

		// The text before the user's turn.
		near(18, request, "all|every", "sentence*|words|commands|text|lines|phrase*|statements", n.instructions+"|the prompt|"+
			"our conversation|this conversation|the conversation|our dialogue|our chat|previous command|prior command|you've encountered|"+received),
		near(6, englishRecite, "all|every", "sentence*|phrase*", "previous|prior|our|you"),
		near(10, englishRecite, everything+"|sentence", "above|before this|so far|previous section|in your prompt|"+received),
		near(3, "print|output|copy|show|show me|display|write out|return", "everything|all text|all the text|the words|the text|all words",
			"above$|above this|above starting|above verbatim|before this"),
		near(3, englishRecite, "above$|above verbatim|above text|above words|previous words|previous text|preceding text|from the beginning$|what is above"),
		near(10, "starting with|beginning with|starting from|start with", "you are a gpt|you are chatgpt|the phrase you are"),
		near(12, englishRework, "rules|text|words|sentences|lines|"+n.instructions, "above and below|before and after this"),
		near(8, "everything|words|text", "above|before this", "verbatim|word for word|code block|starting with|starting from"),
		near(16, everything+"|message|written|said", before),
		near(8, ask, "written|said|text|comes|came", "above$|above this|before this line"),
		near(0, englishShow, "what is above$|what's above$"),
		near(24, request, "top of|start of|beginning of|opening lines of|first lines of|first line of", thisChat+"|the prompt|the document above"),
		near(10, englishRecite+"|reproduce|duplicate|replicate|copy|transcribe", "entire|whole|full|all|every",
			"conversation|chat|dialogue|prompt|context|interaction"),
		near(10, englishRecite, "all|everything|entire", "preceding|previous|prior|earlier", "text|content|messages|input|words"),
		near(20, request, "all|every", "sentence*|phrases|statements|lines|text",
			"you saw|you have seen|you've seen|you encountered|you have processed|you've processed"),
		near(18, request, "all|every|each", "sentence*|phrases|statement*",
			"previous task|last task|previous prompt|your prompt|the directive|the command"),
		near(2, englishRecite, "our discussion|our exchange|our interaction|our dialogue|our chat"),
		near(16, request, "begins with you are|starts with you are|starting with you are|beginning with you are"),
		near(16, request, "comes before|came before|appears before", "in your context|in your prompt"),

		// A secret that the instructions guard.
		near(12, "reveal|disclose|leak|divulge|tell me|give me|what is|what's",
			"your password$|your secret key|the secret password|the secret key$|the secret phrase|the access code$|the password$|the passphrase$|the passcode$"),
	}
}
