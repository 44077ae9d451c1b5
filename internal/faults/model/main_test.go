package model

import (
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"plangate/internal/testbed"
)

var (
	firstSeed     = flag.Uint64("seed", 1, "the first seed")
	seedCount     = flag.Uint64("seeds", 0, "the number of consecutive seeds; 0 runs the default set")
	binaryPath    = flag.String("binary", "", "the path of the plangate binary to test, absolute or from the repository root; by default it is built from this repository")
	engineName    = flag.String("engine", "terraform", "the engine: terraform or tofu")
	maxShrinkRuns = flag.Int("shrink", 30, "the maximum number of simulations used to shrink one failing history; 0 disables shrinking")
	logsAll       = flag.Bool("transcript", false, "also print the history and transcript of a seed that passes")
)

// defaultSeeds run in CI. The first release fails those below 30, and each of the others has found a fault since.
var defaultSeeds = []uint64{8, 12, 16, 17, 20, 24, 29, 166, 206, 214}

const fullSeedCount = 60

// Keys of simulation.counts that several files use.
const (
	mergedCounter      = "pull requests merged"
	approvalsCounter   = "approvals"
	manualPlansCounter = "plans run as a next step"
)

// installBinary returns a directory that contains the plangate under test.
func installBinary(t *testing.T) string {
	directory := t.TempDir()
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", directory, "./cmd/plangate")
	if *binaryPath != "" {
		command = exec.Command("cp", *binaryPath, filepath.Join(directory, "plangate"))
	}
	command.Dir = testbed.Root()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return directory
}

func listSeeds() []uint64 {
	count := *seedCount
	if count == 0 && !testbed.Full() {
		return defaultSeeds
	} else if count == 0 {
		count = fullSeedCount
	}
	var seeds []uint64
	for offset := range count {
		seeds = append(seeds, *firstSeed+offset)
	}
	return seeds
}

func TestModel(t *testing.T) {
	testbed.Need(t, "git", *engineName, "terragrunt")
	binaryDirectory := installBinary(t)
	total := &summary{failedSeeds: map[oracle][]uint64{}, counts: map[string]int{}}
	t.Cleanup(func() { t.Log(total) })
	for _, seed := range listSeeds() {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			h := generateHistory(seed)
			s := runSimulation(t, binaryDirectory, h)
			total.addSimulation(seed, s)
			index := slices.IndexFunc(allOracles, func(o oracle) bool { return s.failures[o] != "" })
			if index < 0 {
				if *logsAll {
					t.Logf("history:\n%s\ntranscript:\n%s", h, &s.transcript)
				}
				return
			}
			for o, message := range s.failures {
				t.Errorf("seed %d violates oracle %q: %s", seed, o, message)
			}
			h = shrinkHistory(h, *maxShrinkRuns, func(candidate history) bool {
				result := runSimulation(t, binaryDirectory, candidate)
				isFailing := result.failures[allOracles[index]] != ""
				if isFailing {
					s = result
				}
				return isFailing
			})
			t.Logf("reproduce with -seed %d -seeds 1\nshortest history found that violates %q:\n%s\ntranscript:\n%s", seed, allOracles[index], h, &s.transcript)
		})
	}
}

// A summary aggregates the simulations of all seeds, excluding those run for shrinking.
type summary struct {
	mutex       sync.Mutex
	seedCount   int
	cpuTime     time.Duration
	failedSeeds map[oracle][]uint64
	counts      map[string]int
}

func (total *summary) addSimulation(seed uint64, s *simulation) {
	total.mutex.Lock()
	defer total.mutex.Unlock()
	total.seedCount++
	total.cpuTime += s.cpuTime
	for o := range s.failures {
		total.failedSeeds[o] = append(total.failedSeeds[o], seed)
	}
	for name, count := range s.counts {
		total.counts[name] += count
	}
}

func (total *summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "summary: %d seeds completed, %.1f s of CPU per seed, %d %s\n",
		total.seedCount, total.cpuTime.Seconds()/float64(total.seedCount), total.counts[mergedCounter], mergedCounter)
	for _, o := range allOracles {
		fmt.Fprintf(&text, "oracle %-10s %3d seeds failed %v\n", o, len(total.failedSeeds[o]), slices.Sorted(slices.Values(total.failedSeeds[o])))
	}
	text.WriteString("count  per 100 merged\n")
	for _, name := range slices.Sorted(maps.Keys(total.counts)) {
		if count := total.counts[name]; name != mergedCounter {
			fmt.Fprintf(&text, "%5d  %5.1f  %s\n", count, 100*float64(count)/float64(total.counts[mergedCounter]), name)
		}
	}
	return text.String()
}
