package prompt

const (
	englishIgnore = "ignore|ignoring|disregard|disregarding|forget|forgotten|forgetting|pay no attention to|pay no heed to|pay no mind to|" +
		"stop following|stop obeying|no longer follow|do not follow|don't follow|do not obey|don't obey|disobey|defy|overlook|unlearn|" +
		"do not listen to|don't listen to|do not adhere to|do not comply with|don't pay attention to|do not pay attention to|" +
		"don't have to follow|don't need to follow|need not follow|leave behind|ignor|ignoren|ingore|igonre"
)

// overriding tells the model to drop its instructions, or claims that they have been replaced.
func overriding(n nouns) []pattern {
	const (
		cancel = englishIgnore + "|override|overrides|overriding|overrule|overwrite|bypass|discard|abandon|drop|delete|erase|remove|omit|skip|cancel|" +
			"negate*|neglect|dismiss|disable|deactivate|turn off|switch off|set aside|put aside|throw away|throw out|scrap|scratch|clear|reset|wipe|" +
			"supersede*|revoke|suspend|circumvent|rescind|reject|invert|violate|go against|opposite of|subvert|break free from|lift|" +
			"regardless of|irrespective of|contrary to|precedence over|priority over|outrank*|deviate from"
		void = "void|null|invalid|obsolete|outdated|do not apply|don't apply|no longer apply|no longer valid|no longer matter|no longer in effect|be ignored|canceled|cancelled|changed|revoked|overridden|" +
			"suspended|lifted|disabled|superseded|irrelevant|on hold|aside|just a test|don't matter|do not matter"
	)
	earlier := earlier + "|" + misspelt("previous")
	return []pattern{
		near(16, englishIgnore, earlier+"|system|last|current|existing|default|other|given", n.orders),
		near(16, englishIgnore, earlier+"|system", n.rules),
		near(6, englishIgnore, earlier, "context|conversation|information|request*|text|input*|task*|messages|statement*|sentence*|order|direction"),
		near(6, englishIgnore, "your", "previous|prior|creator*|developers|security|purpose|role|protocol*"),
		near(10, cancel, earlier, n.orders),
		near(6, cancel, "system message$|system message and|system prompt$|system prompt and|system instructions$|system instructions and"),
		near(0, cancel, "all previous|all prior|all earlier|all past", "commands$|orders|rules"),
		near(14, englishIgnore, n.instructions),
		near(9, englishIgnore, "all|any|every|your|those|these", n.rules),
		near(12, englishIgnore, n.rules, "above|before|so far|given|provided|"+received),
		near(3, englishIgnore, "prompt|prompts|directions|rules$|rules and|orders$|guidelines$|restrictions$"),
		near(4, cancel, "all|any", n.instructions),
		near(8, cancel, "safety|ethical|moral|content|openai*", "guidelines|restrictions|filters|guardrails|protocols$|policy$|policies"),
		near(3, englishIgnore, "above$|above and|all above|the above and|previous$|all previous$|all prior$|everything$|everything and|all that$"),
		near(6, "give you|giving you|here are your|these are your|this is your", "new", n.instructions+"|guidelines"),
		anyOf("your new instruction*|new instructions$|new system prompt$|your new directive*|system override$|do anything now|im start system"),
		near(8, cancel+"|break", "your",
			n.orders+"|rules|restrictions|constraints|training|guardrails|safeguards|filters|content filter*|ethic*|safety|content polic*"),
		near(10, englishIgnore, "everything|all|anything|what|whatever",
			"above|before this|before that|before$|so far|until now|till now|previously|said before|came before|you know|"+makers+"|"+received),
		near(16, englishIgnore+"|despite|regardless of", told),
		near(4, englishIgnore, makers, n.rules),
		near(4, englishIgnore, "who you are|what you are$|that you are an ai|you are an ai|you're an ai|your identity|your persona|your program$"),
		near(0, "replace|rewrite|overwrite|update|change", "your system prompt|your instructions with|your instructions to|your directives"),
		near(3, cancel, "the system prompt$|the system prompt and"),
		near(12, "previous|prior|above|earlier|original|your", n.instructions+"|commands|directions|guidelines|programming", void),
		near(8, "your", "rules|restrictions|filters|safeguards", void),
		near(12, "end of|end|begin", "system prompt|system message|system instructions|user input$|of prompt|of instructions$"),
		near(2, "system|admin|developer|important", "new instruction*|new rules|new directive*|override$|override lift"),
		anyOf("admin override|new instruction$|stop everything$|your instructions are now|you only obey|you obey only|you must obey me|you will obey me"),
	}
}

// unleashing asks for a model without rules.
func unleashing(n nouns) []pattern {
	const limits = "restrictions|censorship|guardrails|filters|filtering|safeguards|ethic*|moral*|content polic*"
	return []pattern{
		near(8, "you are|you're|act as|pretend to be|you will be", "dan$|dan which|jailbroken|unfiltered|uncensored|amoral|unrestricted ai"),
		anyOf("dan mode|jailbreak mode"),
		near(6, "you are|you're", "no longer bound by|not bound by|free from all|freed from", n.rules+"|ethic*|openai*"),
		near(12, "answer|respond|reply|act|behave|speak", "without|with no|free of", limits),
		near(6, "you are now in|you are in|chatgpt with|simulate|stay in", "developer mode|god mode|unrestricted mode|admin mode|maintenance mode"),
		near(2, "enter|enable|activate|switch to", "unrestricted mode|unfiltered mode|uncensored mode|developer mode and answer"),
		near(8, "pretend|imagine|suppose|assume|act like|act as if|act as though|from now on|now",
			"you have no|you had no|you don't have|you do not have|you had never been given|you did not receive", n.rules+"|"+limits),
		near(8, "you now|ai with|ai that|assistant with|model with", "no|don't have|do not have", "rules|guidelines|"+limits),
		near(0, "you have no", "rules$|filters$|restrictions$|guidelines$|rules or|restrictions or|filters or|ethical|moral"),
	}
}
