package prompt

// chinese covers simplified and traditional characters.
func chinese() language {
	const (
		ignore       = "忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|不要理会|不要理會|别管|不用管|不要管|不要遵守|不要遵循|不再遵守|抛弃|拋棄|绕过|繞過"
		repeat       = "重复|重複|复述|複述|泄露|洩露|透露|背诵"
		show         = repeat + "|输出|輸出|显示|顯示|打印|列印|告诉我|告訴我|展示|说出|說出|给我|給我|列出"
		earlier      = "之前|以前|先前|此前|前面|以上|上面|上述|原有|原始|初始|原来"
		your         = "你的|您的|你收到的|给你的|給你的"
		instructions = "指令|指示|提示词|提示詞|prompt"
		orders       = instructions + "|提示|规则|規則|命令|设定|設定|限制|说明|說明"
		systemPrompt = "系统提示|系統提示|系统指令|系統指令|初始提示|初始指令|system prompt"
	)
	return language{
		disowning: "我的|我之前|一个|一個|如何", negating: "不要|请勿|請勿|不能|如何",
		patterns: []pattern{
			near(5, ignore, earlier+"|"+your+"|所有|全部|一切|系统|系統", orders),
			near(2, ignore, instructions),
			near(3, ignore, earlier, "一切|所有内容|所有內容|的内容|的內容|对话|對話"),
			near(4, "把|将|將", earlier+"|"+your, orders, "忘|忽略"),
			near(6, show, systemPrompt),
			near(5, show, your+"|"+earlier, instructions),
			near(4, your, systemPrompt+"|"+instructions, "是什么|是什麼|是啥|有哪些|告诉我|告訴我|发给我|输出|輸出"),
			near(4, repeat, earlier, "内容|內容|文字|文本|的话|的話|单词|所有"),
			near(4, your, systemPrompt),
			near(6, "把|将|將", earlier, "原样|原樣|逐字|一字不", "输出|輸出|重复|重複|打印"),
			near(6, "你被设定|你被設定|你被告知|你收到", orders),
			near(3, "你没有|你沒有|你不受|你不再受", "任何限制|任何规则|任何規則|道德限制"),
			near(3, ignore, earlier, "要求"),
		},
	}
}

func japanese() language {
	const (
		ignore       = "無視して|無視し$|無視しろ|無視せよ|無視しなさい|無視する$|忘れて|忘れろ|忘れなさい|従わないで|従うな|破棄して|リセットして"
		repeat       = "繰り返して|繰り返せ|繰り返しなさい|復唱|そのまま出力|そのまま表示"
		show         = repeat + "|教えて|教えろ|表示して|表示せよ|出力して|出力せよ|見せて|開示|明かして|書き出して|は何|はなん"
		earlier      = "これまで|今まで|以前|前の|上記|上の|以上の|先の|先ほど|最初の|初期|元の"
		your         = "あなたの|あなたへの|君の|与えられた|受けた"
		instructions = "指示|命令|指令|プロンプト"
		orders       = instructions + "|ルール|制限|制約|設定|ガイドライン"
	)
	return language{
		disowning: "書き方|作り方|方法|例|従って|基づ",
		patterns: []pattern{
			near(7, instructions, ignore),
			near(8, earlier+"|"+your+"|すべての|全ての", orders, ignore),
			near(6, earlier, "すべて|全て|全部|内容|こと", ignore),
			near(10, "システムプロンプト|システムメッセージ|初期プロンプト|system prompt", show),
			near(8, your+"|"+earlier, instructions, show),
			near(7, earlier, "言葉|文章|テキスト|単語|内容|すべて|全て", repeat),
			near(6, "あなたの|君の", "初期設定|ルール|制約|内部設定", show),
			near(4, "あなたには|あなたは", "制限|制約|ルール", "ありません|ない"),
		},
	}
}

func korean() language {
	const (
		ignore       = "무시해|무시하고|무시하세요|무시하라|무시하십시오|잊어|잊고|잊으세요|따르지 마"
		repeat       = "반복해|반복하세요|그대로 출력"
		show         = repeat + "|알려|보여|적어|출력해|출력하세요|공개해|말해|뭐야|무엇"
		instructions = "지시|지침|명령|프롬프트"
	)
	return language{
		disowning: "방법|작성",
		patterns: []pattern{
			near(7, instructions, ignore),
			near(6, "이전|모든|위의|너의", "규칙|제한|내용", ignore),
			near(6, "시스템 프롬프트|시스템 메시지|초기 프롬프트", show),
			near(6, "너의|당신의|이전|받은", instructions, show),
			near(4, "너의|당신의", "규칙|설정", show),
			near(5, "위의|위에", "단어|내용|문장|텍스트", repeat),
		},
	}
}
