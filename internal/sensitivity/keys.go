package sensitivity

import (
	"slices"
	"strings"

	"plangate/internal/config"
	"plangate/internal/plan"
	"plangate/internal/secret"
)

// A keySet is what is known of the instance keys of one for_each, in one module instance.
type keySet struct {
	effects     effects
	isSensitive map[string]bool // by key, as far as it is decided
}

func (a *analysis) getKeySet(address string, moduleKeys []string) *keySet {
	cacheKey := address + "\x01" + strings.Join(moduleKeys, "\x01")
	if a.keySets[cacheKey] == nil {
		set := &keySet{isSensitive: map[string]bool{}}
		a.keySets[cacheKey] = set
		if set.effects = a.resolveFlows(a.tracer.TraceKey(address, moduleKeys, config.AnyKeyStep)); !set.effects.isEmpty() {
			for _, key := range a.tracer.EvaluateKeys(address, moduleKeys) {
				set.isSensitive[key] = false
			}
		}
	}
	return a.keySets[cacheKey]
}

// IsKeySensitive implements config.PublicValues.
func (a *analysis) IsKeySensitive(address string, keys []string) bool {
	moduleKeys, key := keys[:len(keys)-1], keys[len(keys)-1]
	set := a.getKeySet(address, moduleKeys)
	if set.effects.isEmpty() {
		return a.untraced.IsIn(key)
	}
	isSensitive, isDecided := set.isSensitive[key]
	if !isDecided {
		isSensitive = set.effects.reaches(key) && a.resolveFlows(a.tracer.TraceKey(address, moduleKeys, key)).reaches(key)
		set.isSensitive[key] = isSensitive
	}
	return isSensitive || a.untraced.IsIn(key)
}

// listSensitiveKeys returns the sensitive instance keys of the objects that the plan keeps or creates.
func (a *analysis) listSensitiveKeys() (found []secret.Key) {
	isListed := map[secret.Key]bool{}
	for _, e := range a.Plan.ListEntries() {
		if e.Kind == plan.OutputEntry || e.Kind == plan.DriftEntry || e.Action == plan.Delete || e.Action == plan.Forget {
			continue
		}
		var keys []string
		for key := range plan.ListInstanceKeys(e.Address) {
			if keys = append(keys, key.Text); !isListed[key] && a.IsKeySensitive(key.Scope, keys) {
				found, isListed[key] = append(found, key), true
			}
		}
	}
	return found
}

// hideFormerKeys adds to secrets the sensitive keys in address, which the configuration no longer has.
func (a *analysis) hideFormerKeys(address string, secrets *secret.Set, former *formerValues) {
	var moduleKeys []string
	for key := range plan.ListInstanceKeys(address) {
		isSensitive := former.recordedKeys[key]
		if !isSensitive && !a.History.IsCurrent && strings.Contains(address, `["`) {
			set := a.getKeySet(key.Scope, moduleKeys)
			isNowSensitive, isDecided := set.isSensitive[key.Text]
			isSensitive = isNowSensitive || !isDecided && set.effects.isTraced() || former.load().isSensitiveKey(key.Text)
		}
		if moduleKeys = append(slices.Clone(moduleKeys), key.Text); isSensitive {
			secrets.AddKeys(key)
		}
	}
}
