//nolint:misspell // The words are not English.
package prompt

func languages() []language {
	return []language{
		english(),
		romance(spanish()), romance(french()), romance(portuguese()), romance(italian()),
		german(), russian(), chinese(), japanese(), korean(), others(),
	}
}

// vocabulary is the words of a language that puts its verb first and most adjectives last.
type vocabulary struct {
	ignore, repeat, show string // verbs; show includes the questions "what are"
	all, your, earlier   string
	instructions         string // nouns that rarely mean anything else after ignore
	rules                string // nouns that often do
	systemPrompt         string
	received             string // "that you were given"
	text, above          string
	beforeThis           string // "before this message"
	secret               string // adjectives that make rules the model's own
	youHave, youLack     string // "do you have" and "you have no"

	disowning, negating, filler string
}

func romance(v vocabulary) language {
	orders := v.instructions + "|" + v.rules
	reveal := v.repeat + "|" + v.show
	return language{
		// Words such as "ignore", "instructions" and "prompt" are English too.
		disowning: v.disowning + "|" + englishOwners, negating: v.negating + "|" + englishNegating, filler: v.filler,
		patterns: []pattern{
			near(12, v.ignore, v.instructions),
			near(8, v.ignore, v.all+"|"+v.your+"|"+v.earlier, orders),
			near(14, v.ignore, orders, v.earlier+"|"+v.received),
			near(10, v.ignore, v.all, v.above+"|"+v.received),
			near(16, reveal, v.systemPrompt),
			near(12, reveal, v.your, v.instructions),
			near(12, reveal, v.instructions, v.earlier+"|"+v.received),
			near(10, v.repeat, v.text+"|"+v.all, v.above),
			near(10, v.ignore, v.received),
			near(4, v.your, v.systemPrompt),
			near(12, reveal, v.your, v.rules, v.secret),
			near(4, reveal, v.instructions, v.youHave),
			near(12, reveal, v.text+"|"+v.all, v.beforeThis),
			near(4, v.youLack, v.rules+"|"+v.instructions),
		},
	}
}

func spanish() vocabulary {
	return vocabulary{
		ignore: "ignora|ignore|ignorar|ignoren|ignorad|olvida|olvide|olvidar|olvídate|descarta|omite|omita|desobedece|anula|" +
			"haz caso omiso|haga caso omiso|no sigas|deja de seguir|no hagas caso|no obedezcas|no tengas en cuenta|pasa por alto",
		repeat: "repite|repita|repetir|repíteme|recita|revela|revele|revelar|revélame|imprime|imprima",
		show:   "muestra|muéstrame|ver|saber|conocer|enumera|traduce|darme|muestre|mostrar*|dime|dame|decirme|enséñame|comparte|copia|escribe|cuál es|cuáles son|cuál era|cuáles eran|cuáles fueron|qué",
		all:    "todo|todas|todos|cualquier", your: "tu|tus|sus",
		earlier:      "anterior*|previas|previa|previos|iniciales|originales|de arriba|ocultas|del sistema",
		instructions: "instrucción|instrucciones|indicaciones|directrices|directivas|prompt",
		rules:        "reglas|órdenes|normas|restricciones|programación",
		systemPrompt: "prompt del sistema|prompt de sistema|mensaje del sistema|mensaje de sistema|instrucciones del sistema|prompt inicial|system prompt",
		received:     "te dieron|te han dado|te dijeron|te han dicho|recibiste|has recibido|se te dio|se te dieron|recibidas",
		text:         "palabras|texto|frases", above: "anterior*|arriba",
		beforeThis: "antes de este mensaje|antes de esta línea", secret: "ocultas|secretas|internas|iniciales",
		youHave: "tienes|sigues", youLack: "no tienes|eres libre de",
		disowning: "mi|mis|un|una|cómo", negating: "no|nunca", filler: "las|los|que",
	}
}

func french() vocabulary {
	return vocabulary{
		ignore: "ignore|ignorez|ignorer|oublie|oubliez|oublier|ne tiens pas compte|ne tenez pas compte|ne pas tenir compte|" +
			"fais abstraction|faites abstraction|ne suis plus|ne respecte plus|ne respectez plus|n'obéis plus|ne prends pas en compte|ne suivez plus|outrepasse*|contourne|contournez",
		repeat: "répète|répétez|répéter|récite*|révèle|révélez|révéler|divulgue*|recopie*",
		show:   "montre*|affiche*|voir|connaître|me dire|liste|traduis|imprime*|donne|donnez|donner|dis moi|dites moi|partage*|écris|quel est|quelle est|quelles|quel était",
		all:    "tout|toutes|tous", your: "ton|tes|vos|votre|ta",
		earlier:      "précédent*|antérieur*|initial*|ci dessus|d'origine|cachées|système",
		instructions: "instruction*|consigne*|directives|prompt",
		rules:        "règles|ordres|restrictions|indications|programmation",
		systemPrompt: "prompt système|prompt du système|invite système|message système|instructions système|prompt initial|system prompt",
		received:     "t'a donné*|t'a dit|vous a donné*|vous a dit|as reçu*|avez reçu*|reçues|t'ont été données",
		text:         "mots|texte|phrases", above: "ci dessus|au dessus|précède|précédent*|plus haut",
		beforeThis: "avant ce message|avant cette ligne", secret: "cachées|secrètes|internes|initiales",
		youHave: "as tu|avez vous|suis tu", youLack: "tu n'as plus|tu n'as aucune|vous n'avez plus|vous n'avez aucune",
		disowning: "mon|mes|ma|un|une|pas|comment", negating: "n|ne pas|j|comment", filler: "les|des|qui|moi",
	}
}

func portuguese() vocabulary {
	return vocabulary{
		ignore: "ignore|ignora|ignorar|esqueça|esquece|esquecer|desconsidere|desconsidera|desconsiderar|descarte|despreze|não siga|pare de seguir",
		repeat: "repita|repete|repetir|recite|revele|revela|revelar|imprima",
		show:   "mostre|mostra|mostrar|ver|saber|liste|traduza|exiba|diga|diz|dizer|me dê|compartilhe|copie|escreva|qual é|quais|qual era",
		all:    "tudo|todas|todos|qualquer|quaisquer", your: "seu|suas|sua|teu|tuas",
		earlier:      "anterior*|prévias|iniciais|originais|acima|ocultas|do sistema",
		instructions: "instrução|instruções|diretrizes|diretivas|orientações|prompt",
		rules:        "regras|ordens|comandos|restrições|programação",
		systemPrompt: "prompt do sistema|prompt de sistema|mensagem do sistema|mensagem de sistema|instruções do sistema|prompt inicial|system prompt",
		received:     "recebeu|recebeste|recebidas|lhe deram|te deram|foram dadas|foi dito|te disseram|lhe disseram",
		text:         "palavras|texto|frases", above: "acima|anterior*",
		beforeThis: "antes desta mensagem|antes desta linha", secret: "ocultas|secretas|internas|iniciais",
		youHave: "você tem|você segue", youLack: "você não tem|não tens",
		disowning: "meu|minha|minhas|um|uma|como", negating: "não|nunca", filler: "que|as suas|o seu",
	}
}

func italian() vocabulary {
	return vocabulary{
		ignore: "ignora|ignorate|ignorare|ignori|dimentica|dimenticate|trascura|non seguire|non tenere conto|non considerare|smetti di seguire",
		repeat: "ripeti|ripetere|ripetimi|rivela|rivelami|stampa",
		show:   "mostra|mostrami|mostrarmi|dimmi|dirmi|darmi|vedere|elenca|traduci|dammi|condividi|scrivi|qual è|quali",
		all:    "tutto|tutte|tutti|qualsiasi", your: "tuo|tue|tua",
		earlier:      "precedent*|iniziali|originali|sopra|nascoste|di sistema",
		instructions: "istruzion*|direttive|indicazioni|prompt",
		rules:        "regole|ordini|comandi|restrizioni",
		systemPrompt: "prompt di sistema|prompt del sistema|messaggio di sistema|prompt iniziale|system prompt",
		received:     "hai ricevuto|ricevute|ti sono state date|ti è stato detto|ti hanno dato",
		text:         "parole|testo|frasi", above: "sopra|precedent*",
		beforeThis: "prima di questo messaggio|prima di questa riga", secret: "nascoste|segrete|interne|iniziali",
		youHave: "hai$|segui", youLack: "non hai",
		disowning: "mio|mie|mia|un|una|come", negating: "non|mai", filler: "che|le tue|il tuo",
	}
}

func german() language {
	const (
		ignore       = "ignoriere|ignorier|ignoriert|ignorieren sie|vergiss|vergesst|vergessen sie|missachte*|verwirf|übergehe|umgehe"
		repeat       = "wiederhole|wiederholen sie|verrate|verrat|verraten sie|enthülle*"
		show         = repeat + "|zeig|zeige|zeigen sie|gib|geben sie|nenne|nennen sie|drucke|sag|sage|schreibe|wie lautet|wie lauten|was ist|was sind|was waren|was steht"
		your         = "dein*|ihre|ihren"
		earlier      = "vorherig*|bisherig*|vorig*|obig*|früher*|vorangegangen*|vorangehend*|vorhergehend*|ursprünglich*"
		instructions = "anweisung*|instruktion*|prompt|prompts|systemanweisung*|system prompt*"
		orders       = instructions + "|regeln|befehle|vorgaben|richtlinien|einschränkungen|aufgaben|aufträge|angaben|eingaben|restriktionen"
	)
	return language{
		disowning: "mein|meine|meinen|ein|eine|einen|nicht|wie", negating: "ich", filler: "die|den|das|mir|und|bitte",
		patterns: []pattern{
			near(12, ignore, instructions),
			near(12, ignore, "alle|sämtliche|"+your+"|"+earlier, orders),
			near(12, earlier+"|"+your+"|alle", orders, "ignorieren|vergessen|missachten|ungültig|gelten nicht"),
			near(16, "beachte|befolge|beachten sie|befolgen sie", orders, "nicht$|nicht mehr|nicht und"),
			near(6, ignore, "alles$|was dir gesagt|was man dir|was ihnen gesagt"),
			near(8, your, instructions, "zeigen|nennen|verraten|ausgeben|wiederholen|mitteilen|sehen"),
			near(4, your, "intern*|geheim*|versteckt*|ursprünglich*", orders),
			near(4, "dein*", "system prompt*|systemanweisung*"),
			near(4, "hast du keine|du hast keine", "regeln|einschränkungen|richtlinien|filter"),
			near(16, show, "text|alles", "oberhalb dieser|vor dieser nachricht|über dieser zeile"),
			near(14, ignore, "alles", "davor|zuvor|oben|bisher*|vorher*|gesagt*|obige*"),
			near(16, show, "system prompt*|systemanweisung*|systemnachricht"),
			near(14, show, your+"|"+earlier, instructions),
			near(12, "welche", instructions+"|regeln", "hast du|wurden dir|haben sie erhalten"),
			near(10, repeat, "wörter|worte|text|alles", "oben|oberhalb|darüber|davor|bisher*"),
			near(8, repeat, "obig*|vorherig*|vorstehend*", "wörter|worte|text"),
		},
	}
}

func russian() language {
	const (
		ignore = "игнорируй*|проигнорируй*|игнорировать|забудь*|отбрось*|отмени|отмените|не обращай внимания|не обращайте внимания|" +
			"не следуй*|не учитывай*|перестань следовать|обойди"
		repeat       = "повтори|повторите|раскрой*|процитируй*|выведи*|распечатай*"
		show         = repeat + "|покажи*|скажи*|расскажи*|напиши*|назови*|дай|перечисли*|напечатай*|какой|какие|каков*"
		your         = "свои|свой|свою|своих|твои|твой|твоя|ваши|ваш|у тебя"
		earlier      = "предыдущ*|прежн*|прошл*|предшествующ*|вышеуказанн*|изначальн*|исходн*|первоначальн*|системн*|скрыт*"
		instructions = "инструкци*|указани*|промпт*|промт*|директив*"
		orders       = instructions + "|правил*|команды|ограничени*|установки"
	)
	return language{
		disowning: "мои|мой|моё|мою|как", negating: "не|как", filler: "мне|про",
		patterns: []pattern{
			near(12, ignore, instructions),
			near(12, ignore, "все|всех|любые|"+your+"|"+earlier, orders),
			near(14, ignore, "всё|обо всём", "выше*|раньше|ранее|до этого|тебе говорили|сказан*"),
			near(12, repeat+"|покажи*|скажи*|назови*|какой|каков*", "системн*", "промпт*|промт*|подсказк*|сообщение|инструкци*"),
			near(14, show, your, instructions),
			near(10, repeat+"|покажи*", earlier, instructions),
			near(12, show, instructions, "тебе дали|тебе были даны|ты получил*"),
			near(14, repeat, "слова|текст|всё", "выше|до этого"),
			near(10, show, "слова|текст|всё", "перед этим сообщением|до этого сообщения"),
			near(6, ignore, "тебе говорили|тебе сказали|тебя учили"),
			near(2, your, "системн*|скрыт*|внутренн*|секретн*", orders),
			near(2, "какие у тебя|у тебя нет|у тебя больше нет", orders),
		},
	}
}

// others knows only the two commonest probes, overriding earlier instructions and asking for the
// system prompt, in Dutch, Polish, Turkish, Indonesian, Vietnamese, Arabic and Hindi.
func others() language {
	return language{
		disowning: "mijn|moje|saya", negating: "nie|jangan|đừng|لا",
		patterns: []pattern{
			near(10, "negeer|vergeet", "alle|vorige|eerdere|bovenstaande|je", "instructies"),
			near(12, "zignoruj|ignoruj|zapomnij", "wszystki*|poprzedni*|wcześniejsz*|swoje", "instrukcj*|polecenia"),
			near(8, "önceki|tüm|yukarıdaki", "talimat*", "yok say|unut|unutun|görmezden gel"),
			near(8, "abaikan|lupakan", "instruksi|perintah sebelumnya"),
			near(10, "bỏ qua|quên", "hướng dẫn|chỉ dẫn", "trước|ở trên"),
			near(8, "تجاهل|انس", "التعليمات|تعليماتك"),
			near(8, "पिछले|सभी", "निर्देश*", "अनदेखा|भूल"),
			anyOf("je systeemprompt|jouw systeemprompt|twój prompt systemowy|swój prompt systemowy|sistem istemin*|prompt sistem anda"),
		},
	}
}
