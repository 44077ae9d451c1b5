package selection

// AlignWaves returns a wave number for each key of predecessors, which maps a stack to the stacks that must directly precede it.
// A stack keeps its number in printed, which "plangate graph" derives from the files alone, unless a predecessor has a higher one.
// It then shares that predecessor's wave, so no number exceeds those for which the pipeline has jobs.
func AlignWaves(printed map[string]int, predecessors map[string][]string) map[string]int {
	waves := map[string]int{}
	var computeWave func(name string) int
	computeWave = func(name string) int {
		if waves[name] == 0 {
			wave := max(printed[name], 1)
			for _, predecessor := range predecessors[name] {
				wave = max(wave, computeWave(predecessor))
			}
			waves[name] = wave
		}
		return waves[name]
	}
	for name := range predecessors {
		computeWave(name)
	}
	return waves
}
