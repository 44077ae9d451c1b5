package marked

// CopyMarks marks as Traced the parts of target that correspond to sensitive parts of source,
// which is another version of the same value. Where the two differ in shape, it marks more.
func CopyMarks(target, source *Value) {
	switch {
	case target == nil || !source.ContainsSensitive():
		return
	case source.IsSensitive():
		if target.Level == Public || source.Level == Traced {
			target.Mark(Traced)
		}
		return
	}
	switch to, from := target.GetContent(), source.GetContent(); {
	case to.Kind == Null:
	case to.Kind != from.Kind:
		target.Mark(Traced)
	case to.Kind == Object:
		hasSensitiveKeys := from.HasSensitiveKeys()
		for key, member := range to.Members {
			if original := from.Members[key]; original == nil && hasSensitiveKeys || original != nil && original.HasSensitiveKey {
				member.MarkWithKey()
			} else {
				CopyMarks(member, original)
			}
		}
	default:
		copyItemMarks(to.Items, from.Items)
	}
}

// copyItemMarks does not depend on order, since the list may be a set. An item
// without an equal in source gets the marks of all items without an equal in target.
func copyItemMarks(target, source []*Value) {
	byFingerprint := map[string]*Value{}
	for _, item := range source {
		fingerprint := item.ComputeFingerprint()
		byFingerprint[fingerprint] = mergeMarks(byFingerprint[fingerprint], item)
	}
	var unmatched []*Value
	isMatched := map[*Value]bool{}
	for _, item := range target {
		if original := byFingerprint[item.ComputeFingerprint()]; original != nil && !item.ContainsUnknown() {
			isMatched[original] = true
			CopyMarks(item, original)
		} else {
			unmatched = append(unmatched, item)
		}
	}
	var union *Value
	for _, original := range byFingerprint {
		if !isMatched[original] && original.ContainsSensitive() {
			union = mergeMarks(union, original)
		}
	}
	for _, item := range unmatched {
		CopyMarks(item, union)
	}
}

// mergeMarks adds a copy of v, with its marks, to union, which may be nil. It returns the result.
func mergeMarks(union, v *Value) *Value {
	level, hasSensitiveKey := v.Level, v.HasSensitiveKey
	if v = v.GetContent(); union == nil {
		union = &Value{Kind: v.Kind, Text: v.Text, Members: map[string]*Value{}}
	}
	union.Level, union.HasSensitiveKey = max(union.Level, level, v.Level), union.HasSensitiveKey || hasSensitiveKey
	if union.Kind != v.Kind {
		if union.ContainsSensitive() || v.ContainsSensitive() {
			union.Level = Traced
		}
		return union
	}
	for key, member := range v.Members {
		union.Members[key] = mergeMarks(union.Members[key], member)
	}
	for _, item := range v.Items {
		union.Items = append(union.Items, mergeMarks(nil, item))
	}
	return union
}
