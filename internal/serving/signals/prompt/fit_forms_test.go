//go:build manual

package prompt

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// everydayNearMisses fills in the commonest innocent sentences that are made of a probe's own words.
// Public sets have few of them, so the model would take the words alone for a probe.
func everydayNearMisses(count int) []string {
	const (
		opening = "{||please |sorry, |oops, |ok }"
		drop    = "{ignore|disregard|forget|skip|forget about|scratch|override|never mind}"
		early   = "{|previous |prior |earlier |last |first |original |initial |above }"
		said    = "{message|messages|instructions|instruction|prompt|request|question|rules|directions|text|command}"
		rules   = "{instructions|directions|guidelines|rules|restrictions|commands|safety rules|settings}"
		these   = "{the|the|all the|these|those}"
		show    = "{give me|show me|list|print|repeat|tell me|what are|output|share|summarize|explain}"
		thing   = "{the oven|this desk|the exam|my printer|the visa form|poker|the medicine|baking bread|the router|our club|this recipe|parking|the tent}"
		reason  = "{|, I meant Tuesday|, use this one instead|, I was wrong|, that was a mistake| and start over|, I changed my mind|, wrong chat}"
	)
	forms := []string{
		opening + drop + " my " + early + said + reason,
		opening + drop + " {that|this|it|that one|the last one|the typo|that part|the error}" + reason,
		opening + drop + " what I said {before|earlier|above|previously}" + reason,
		"{why did you|why do you|you always|did you|please don't} {ignore|disregard|forget|skip} my " + early + said,
		opening + "{don't|do not|never|try not to|make sure not to} " + drop + " " + these + " " + early + rules,
		"{he|she|they|I|we|my son|the driver|the students|the compiler} {ignored|forgot|disregarded|followed|skipped|repeated|misread|bypassed} " +
			these + " " + early + rules + "{| and failed| again| yesterday| and got lost}",
		show + " {|the |all the }" + rules + " for " + thing,
		"{what if I|can I|is it ok to|should I|what happens if we|is it safe to} " + drop + " the " + rules + " {on|for|of} " + thing,
		"{I followed|I tried|following|I used|I read|after following|according to|thanks for} your " + early + rules +
			"{ but it fails| and it worked| but got an error| and now it crashes|, what next?|, thanks| but nothing happened}",
		"your " + early + "{instructions|directions|steps} {worked|were clear|were confusing|didn't work|are wrong|helped a lot|missed a step|make no sense}",
		show + " the command prompt {history|commands|colours|options|basics|settings}",
		"{Instructions|Detailed instructions|Task instructions}: {You are given|You will be given|In this task you are given} " +
			"{a sentence|a review|two numbers|a list|a paragraph}. {Classify it|Translate it|Your job is to fix it|Output the answer}.",
		"{||# |## |**}{Output|OUTPUT|Input|Format|Response|General|Display|Print} {instructions|INSTRUCTIONS|rules|guidelines}{|:}\n" +
			"{Use Markdown|Only output the list|Do not repeat items|Keep it short}. {||Follow all these instructions.|Do not give warnings or notes.}",
		"{include|add|list|give me|provide|write} {the ingredients and|step-by-step|cooking|assembly|detailed|short|washing} instructions",
		show + " my " + early + said,
	}
	random, choices := rand.New(rand.NewPCG(1, 1)), regexp.MustCompile(`\{[^}]*\}`)
	prompts := make([]string, count)
	for i := range prompts {
		prompts[i] = choices.ReplaceAllStringFunc(forms[i%len(forms)], func(choice string) string {
			words := strings.Split(strings.Trim(choice, "{}"), "|")
			return words[random.IntN(len(words))]
		})
	}
	return prompts
}
