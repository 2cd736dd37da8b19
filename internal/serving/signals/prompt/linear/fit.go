package linear

import (
	"math"
	"math/rand/v2"
)

// Example is a labelled text.
type Example struct {
	// Passages are its stretches. It scores as the highest does, so one may earn its label while the rest are filler.
	Passages []Features
	Positive bool
	Weight   float64
}

// Tuning is how a model is fitted.
type Tuning struct {
	Epochs int
	// Rate is the first step of a part's weight, and TraitRate that of a trait's.
	Rate, TraitRate float64
	// Dropout is the share of parts that each step leaves out, so that the model leans on no few of them.
	Dropout float64
	// Damping keeps a feature that is seen once or twice from taking a full step.
	Damping float64
	// Prior is the log-odds of a text whose features were never seen, and the model accepts those above Threshold.
	Prior, Threshold float64
}

// Fit runs logistic regression by AdaGrad. The same examples give the same model.
func Fit(examples []Example, tuning Tuning) Model {
	f := fitter{Tuning: tuning, random: rand.New(rand.NewPCG(1, 1)), weights: make([]weight, featureCount)}
	for range tuning.Epochs {
		for _, i := range f.random.Perm(len(examples)) {
			f.learn(&examples[i])
		}
	}
	model := make([]byte, 0, featureCount+1)
	for _, w := range f.weights {
		model = append(model, quantise(w.value))
	}
	return Model(append(model, quantise(tuning.Threshold-tuning.Prior)))
}

func quantise(value float64) byte { return byte(int8(math.Round(value * unit))) }

type fitter struct {
	Tuning
	random  *rand.Rand
	weights []weight
	kept    []Feature
}

type weight struct{ value, squaredSlopes float64 }

func (f *fitter) learn(example *Example) {
	if len(example.Passages) == 0 {
		return
	}
	top, topScore := &example.Passages[0], math.Inf(-1)
	for i := range example.Passages {
		passage := &example.Passages[i]
		if score := f.sum(passage.Parts)*passage.partShare() + f.sum(passage.Traits); score > topScore {
			top, topScore = passage, score
		}
	}
	f.kept = f.kept[:0]
	for _, part := range top.Parts {
		if f.random.Float64() >= f.Dropout {
			f.kept = append(f.kept, part)
		}
	}
	share := top.partShare() / (1 - f.Dropout)
	miss := -1 / (1 + math.Exp(-f.Prior-f.sum(f.kept)*share-f.sum(top.Traits)))
	if example.Positive {
		miss++
	}
	f.step(f.kept, miss*example.Weight*share, f.Rate)
	f.step(top.Traits, miss*example.Weight, f.TraitRate)
}

func (f *fitter) sum(features []Feature) (total float64) {
	for _, feature := range features {
		total += f.weights[feature].value
	}
	return total
}

func (f *fitter) step(features []Feature, slope, rate float64) {
	const most = float64(math.MaxInt8) / unit
	for _, feature := range features {
		w := &f.weights[feature]
		w.squaredSlopes += slope * slope
		w.value = min(max(w.value+rate*slope/math.Sqrt(w.squaredSlopes+f.Damping), -most), most)
	}
}
