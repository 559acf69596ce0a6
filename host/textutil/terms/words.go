package terms

import (
	"strings"
	"sync"
)

const stopWords = `a about above after again against all also am an and another any anything are as at be because been before being
below between both but by can cannot could did do does doing done down during each either else ever few for from further had has have
having he her here hers herself him himself his how i if in into is it its itself just many may me might more most much must my myself no nor
not now of off on once only or other our ours ourselves out over own same shall she should so some something such than that the their
theirs them themselves then there these they this those through to too under until up upon us very was we were what when where whether
which while who whom whose why will with would yet you your yours yourself yourselves
hi hey hello please thanks thank ok okay yes yeah yep oh wow really`

// stopCharacters are particles, pronouns and question words of Chinese and Japanese.
const stopCharacters = "的了是吗呢吧啊我你他她它们这那什么怎哪谁嗎們這麼誰のはをがにですかも何"

// irregularForms are what the stemmer cannot undo. Each group opens with the plain form.
const irregularForms = `become became,begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,
child children,choose chose chosen,come came,dig dug,draw drew drawn,drink drank drunk,drive drove driven,eat ate eaten,fall fell fallen,
feed fed,feel felt,fight fought,find found,fly flew flown,foot feet,forget forgot forgotten,freeze froze frozen,get got gotten,
give gave given,go went gone goes,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,keep kept,knife knives,know knew known,
lead led,learn learnt,lend lent,lose lost,make made,man men,mean meant,meet met,mouse mice,pay paid,ride rode ridden,run ran,say said,
see saw seen,seek sought,sell sold,send sent,shoot shot,show shown,sing sang sung,sit sat,sleep slept,speak spoke spoken,spend spent,
stand stood,steal stole stolen,swim swam swum,take took taken,teach taught,tell told,think thought,throw threw thrown,tooth teeth,
understand understood,wake woke woken,wear wore worn,wife wives,win won,woman women,write wrote written,
color colour colours,favorite favourite favourites,center centre,neighbor neighbour neighbours,theater theatre,gray grey`

var stops = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(stopWords) {
		set[word] = true
	}
	return set
})

var plainForms = sync.OnceValue(func() map[string]string {
	plain := map[string]string{}
	for group := range strings.SplitSeq(irregularForms, ",") {
		forms := strings.Fields(group)
		for _, form := range forms[1:] {
			plain[form] = forms[0]
		}
	}
	return plain
})

func isStop(word string) bool { return stops()[word] }

func plainForm(word string) string {
	if plain, ok := plainForms()[word]; ok {
		return plain
	}
	return word
}

// Filler reports whether a stem mostly frames a question or is a pleasantry: "what kind of car did she mention", "good morning".
func Filler(stem string) bool {
	switch stem {
	case "kind", "type", "sort", "mention", "say", "tell", "describ", "discuss", "talk", "happen", "rememb", "recal", "remind",
		"know", "think", "thing", "get", "go", "like", "need", "want", "help", "let", "tri", "see", "look", "one", "lot", "well",
		"good", "great", "nice", "cool", "fine", "awesom", "perfect", "sure", "sorri", "sound", "right", "lol", "haha",
		"morn", "even", "night", "day", "later", "soon", "bye", "goodby", "cheer", "welcom", "你好", "好", "谢谢":
		return true
	}
	return false
}
