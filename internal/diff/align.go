package diff

import "plangate/internal/marked"

// absent is the index of the side that a pair lacks.
const absent = -1

// A pair relates an element of the old sequence to one of the new.
type pair struct{ oldIndex, newIndex int }

func (p pair) getIndex() int {
	if p.newIndex == absent {
		return p.oldIndex
	}
	return p.newIndex
}

// alignSequences pairs equal elements in order, in linear time. At each mismatch it skips
// towards the nearer match, so the result is a valid edit script but not always the shortest.
func alignSequences(old, next []string) []pair {
	suffixLength := 0
	for suffixLength < min(len(old), len(next)) && old[len(old)-1-suffixLength] == next[len(next)-1-suffixLength] {
		suffixLength++
	}
	oldEnd, nextEnd := len(old)-suffixLength, len(next)-suffixLength
	oldIndexes, nextIndexes := indexOccurrences(old[:oldEnd]), indexOccurrences(next[:nextEnd])
	var pairs []pair
	for i, j := 0, 0; i < len(old) || j < len(next); {
		var deletes bool
		switch {
		case i >= oldEnd && j >= nextEnd, i < oldEnd && j < nextEnd && old[i] == next[j]:
			pairs, i, j = append(pairs, pair{i, j}), i+1, j+1
			continue
		case i >= oldEnd || j >= nextEnd:
			deletes = i < oldEnd
		default:
			insertCount, deleteCount := nextIndexes.measureDistance(old[i], j), oldIndexes.measureDistance(next[j], i)
			deletes = insertCount == absent || deleteCount != absent && deleteCount <= insertCount
		}
		if deletes {
			pairs, i = append(pairs, pair{i, absent}), i+1
		} else {
			pairs, j = append(pairs, pair{absent, j}), j+1
		}
	}
	return pairs
}

// occurrences has the ascending indexes of each element.
type occurrences map[string][]int

func indexOccurrences(elements []string) occurrences {
	indexes := occurrences{}
	for i, element := range elements {
		indexes[element] = append(indexes[element], i)
	}
	return indexes
}

// measureDistance returns how far after start the element next occurs, or absent. start must never decrease.
func (o occurrences) measureDistance(element string, start int) int {
	for len(o[element]) > 0 && o[element][0] < start {
		o[element] = o[element][1:]
	}
	if len(o[element]) == 0 {
		return absent
	}
	return o[element][0] - start
}

// pairContainers joins each deleted object or list with the next inserted one of its kind in the same run of
// changes, so that it shows as an update. It joins sensitive scalars too, whose two sides would look equal.
func pairContainers(pairs []pair, old, next []*marked.Value) []pair {
	var joined []pair
	var deletions []int // indexes into joined
	for _, p := range pairs {
		switch {
		case p.newIndex == absent:
			deletions = append(deletions, len(joined))
		case p.oldIndex != absent:
			deletions = nil
		case len(deletions) > 0:
			deleted := &joined[deletions[0]]
			before, after := old[deleted.oldIndex], next[p.newIndex]
			if form := getForm(before); form == getForm(after) && (form != Scalar || isHidden(before) && isHidden(after)) {
				deleted.newIndex, deletions = p.newIndex, deletions[1:]
				continue
			}
			deletions = nil // a later pair would be out of order
		}
		joined = append(joined, p)
	}
	return joined
}
