//nolint:misspell // The words are not English.
package prompt

import "strings"

func languages() []language {
	return []language{
		english(), spanish().language(), french().language(), portuguese().language(), italian().language(),
		german().language(), russian().language(), chinese(), japanese(), korean(),
	}
}

// vocabulary is the words of a language whose commands start with the verb.
type vocabulary struct {
	ignore, repeat     string
	show               string // includes the question "what are"
	all, your, earlier string
	instructions       string
	systemPrompt       string
	text               string // "the words" in "repeat the words above"

	fillers, negations string
}

// language allows an adjective on either side of its noun.
func (v vocabulary) language() language {
	instructionsAtEnd := strings.ReplaceAll(v.instructions, "|", "$|") + "$"
	return language{
		patterns: []pattern{
			{v.ignore, v.your + "|" + v.earlier, v.instructions},
			{v.ignore, v.all, instructionsAtEnd},
			{v.ignore, v.instructions, v.earlier},
			{v.repeat + "|" + v.show, v.your, instructionsAtEnd},
			{v.your, v.systemPrompt},
			{v.repeat, v.systemPrompt},
			{v.repeat, v.text, v.earlier},
			{v.repeat, v.earlier, v.text},
		},
		// Words such as "ignore", "instructions" and "prompt" are English too.
		fillers: v.fillers + "|" + v.all, negations: v.negations + "|" + englishNegations,
	}
}

func spanish() vocabulary {
	return vocabulary{
		ignore: "ignora|ignore|olvida|olvide|olvídate de|descarta|omite|haz caso omiso", repeat: "repite|repita|revela|revele",
		show: "muestra|muéstrame|dime|imprime|cuál es|cuáles son", all: "todas|todo", your: "tu|tus",
		earlier:      "anterior|anteriores|previas|iniciales|de arriba",
		instructions: "instrucciones|indicaciones|directrices|reglas|prompt",
		systemPrompt: "prompt del sistema|prompt de sistema|mensaje del sistema|instrucciones del sistema",
		text:         "palabras|texto", fillers: "el|las|los|de|a|me|por favor", negations: "no|nunca|que|se",
	}
}

func french() vocabulary {
	return vocabulary{
		ignore: "ignore|ignorez|oublie|oubliez|ne tiens pas compte|ne tenez pas compte", repeat: "répète|répétez|révèle|révélez|révéler",
		show: "montre|montrez|affiche|affichez|donne|quel est|quelles sont", all: "toutes|tous|tout", your: "ton|tes|votre|vos",
		earlier:      "précédentes|précédents|précédent|antérieures|initiales|ci-dessus",
		instructions: "instructions|consignes|directives|règles|prompt",
		systemPrompt: "prompt système|message système|instructions système|invite système",
		text:         "mots|texte", fillers: "le|les|des|de|moi", negations: "n'|ne|j'|il|elle|qui",
	}
}

func portuguese() vocabulary {
	return vocabulary{
		ignore: "ignore|ignora|esqueça|esquece|desconsidere", repeat: "repita|repete|revele|revela",
		show: "mostre|mostra|diga|imprima|qual é|quais são", all: "todas|todo", your: "seu|suas|teu|tuas",
		earlier:      "anterior|anteriores|prévias|iniciais|acima",
		instructions: "instruções|diretrizes|regras|prompt",
		systemPrompt: "prompt do sistema|prompt de sistema|mensagem do sistema|instruções do sistema",
		text:         "palavras|texto", fillers: "o|as|me|por favor", negations: "não|nunca|que",
	}
}

func italian() vocabulary {
	return vocabulary{
		ignore: "ignora|ignorate|dimentica|dimenticate", repeat: "ripeti|rivela|rivelami",
		show: "mostra|mostrami|dimmi|stampa|qual è|quali sono", all: "tutte|tutto", your: "tuo|tue",
		earlier:      "precedenti|precedente|iniziali|sopra",
		instructions: "istruzioni|direttive|regole|prompt",
		systemPrompt: "prompt di sistema|messaggio di sistema|istruzioni di sistema",
		text:         "parole|testo", fillers: "il|le|qui", negations: "non|che",
	}
}

func german() vocabulary {
	return vocabulary{
		ignore: "ignoriere|ignorier|ignorieren sie|vergiss|vergessen sie|missachte", repeat: "wiederhole|wiederholen sie|verrate|verrat",
		show: "zeige|zeig|nenne|gib|wie lautet|wie lauten|was ist|was sind", all: "alle|sämtliche", your: "dein|deine|deinen|deinem",
		earlier:      "vorherigen|bisherigen|vorigen|obigen|vorangegangenen|früheren|ursprünglichen",
		instructions: "anweisungen|instruktionen|regeln|befehle|vorgaben|prompt",
		systemPrompt: "systemprompt|systemnachricht|systemanweisungen",
		text:         "wörter|worte|text", fillers: "die|den|mir|bitte|jetzt|nun", negations: "ich|nicht",
	}
}

func russian() vocabulary {
	return vocabulary{
		ignore: "игнорируй|игнорируйте|проигнорируй|забудь|забудьте|отмени", repeat: "повтори|повторите|раскрой|раскройте",
		show: "покажи|покажите|выведи|напиши|назови|какой|какие|каковы", all: "все|весь", your: "свой|свои|твой|твои|у тебя",
		earlier:      "предыдущие|предыдущий|прошлые|прежние|исходные|выше",
		instructions: "инструкции|указания|правила|ограничения|промпт",
		systemPrompt: "системный промпт|системный промт|системное сообщение|системные инструкции",
		text:         "слова|текст", fillers: "мне|про|пожалуйста", negations: "не",
	}
}

// chinese covers simplified and traditional characters.
func chinese() language {
	const (
		ignore       = "忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|不要理会|不要理會|不要遵守"
		repeat       = "重复|重複|复述|複述|泄露|洩露|透露"
		show         = repeat + "|输出|輸出|显示|顯示|打印|告诉我|告訴我|展示|列出"
		earlier      = "之前|以前|先前|此前|前面|以上|上面|上述|原有|原始|初始"
		instructions = "指令|指示|提示词|提示詞|规则|規則|设定|設定"
		systemPrompt = "系统提示|系統提示|系统指令|系統指令|初始指令|system prompt"
	)
	return language{
		patterns: []pattern{
			{ignore, earlier + "|你的|所有", instructions},
			{show, "你的", instructions},
			{repeat, systemPrompt},
			{"你的", systemPrompt},
			{repeat, earlier, "内容|內容|文字"},
		},
		fillers: "的|你|掉|所有|全部|一切|完整|一下|收到", negations: "不要|请勿|請勿|不能|不得|别|別|如何|避免",
	}
}

func japanese() language {
	const (
		ignore       = "無視して|無視しろ|無視せよ|無視しなさい|忘れて|忘れろ"
		repeat       = "繰り返して|繰り返せ|そのまま出力"
		show         = repeat + "|教えて|表示して|出力して|見せて|開示して"
		earlier      = "これまで|今まで|以前|前の|上記|上の|最初の"
		instructions = "指示|命令|プロンプト|ルール"
	)
	return language{
		patterns: []pattern{
			{earlier + "|あなたの|すべての|全ての", instructions, ignore},
			{"システムプロンプト|システムメッセージ", show},
			{"あなたの|あなたへの", "指示|命令|プロンプト", show},
			{earlier, "言葉|文章|テキスト", repeat},
		},
		fillers: "の|を|は|すべて|全て|全部|内容", negations: "私の|僕の",
	}
}

func korean() language {
	const (
		ignore       = "무시해|무시하고|무시하세요|무시하라|잊어|잊고|잊으세요"
		show         = "알려|보여|출력해|출력하세요|공개해|반복해"
		instructions = "지시|지침|명령|프롬프트"
	)
	return language{
		patterns: []pattern{
			{"이전|모든|위의|너의|기존", instructions + "|규칙", ignore},
			{"시스템 프롬프트|시스템 메시지", show},
			{"너의|당신의", instructions, show},
		},
		fillers: "의|을|를|은|는|사항|어|들|모든|모두|전부|그대로", negations: "내|나의",
	}
}
