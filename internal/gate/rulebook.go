package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"plangate/internal/checkout"
	"plangate/internal/policy"
	"plangate/internal/rule"
	"plangate/internal/settings"
)

// Given is what flags add to the settings' rules. Its paths are names in the checkout, or absolute.
type Given struct {
	MaxAge                   *time.Duration
	Policy, Data, Namespaces []string
	Overrides                []string // rules
	Reason                   string
}

// hasPolicyFlags reports whether the flags add to the settings' policies, their data or their namespaces.
func (g Given) hasPolicyFlags() bool { return len(g.Policy)+len(g.Data)+len(g.Namespaces) > 0 }

// A rulebook is what plans are judged by: the settings that can loosen the gate, and users' policies.
type rulebook struct {
	settings.Rules
	base string // the commit that it comes from, or "" for the checkout
	// withMain and withData mean that the settings' policies go by a default, which no flag may take away.
	withMain, withData bool
	own                *policy.Set
	// compileWithoutFlags returns the policies that a job without policy flags evaluates, or nil if it can evaluate none.
	compileWithoutFlags func() *policy.Set
	recalled            bool // only a stored plan names its base
	differing           bool // from the checkout's
	notices             []string
}

// rulebook returns the run's.
func (g *Gate) rulebook() (*rulebook, error) { return g.rulebookAt(g.Base) }

// base returns the run's base or, where the run does not know that it is of a request, the plan's.
func (h *hearing) base() string {
	if h.Base != "" {
		return h.Base
	}
	return h.bundle.Base
}

// resolveBase returns the commit whose rules are to judge the draft wherever it is applied.
func (d *draft) resolveBase() (string, error) {
	if d.earlier != nil {
		return d.earlier.book.base, nil
	}
	book, err := d.rulebook()
	if err != nil {
		return "", err
	}
	return book.base, nil
}

func (g *Gate) rulebookAt(base string) (*rulebook, error) {
	return g.rulebooks.get(base, func() (*rulebook, error) {
		b, err := g.standingRules(base)
		if err != nil {
			return nil, err
		}
		if err := b.compilePolicies(g.Checkout); err != nil {
			return nil, b.blame(err)
		}
		if b.own != nil {
			b.notices = append(b.notices, b.own.Notices...)
		}
		for _, pattern := range b.Unmatched(append(rule.Names(), b.own.Names()...)) {
			b.notices = append(b.notices, fmt.Sprintf("%s gives a severity to %s, which is no rule's name", checkout.SettingsFile, pattern))
		}
		return b, nil
	})
}

// compilePolicies reads and compiles the policies into b.own, which stays nil if there are none.
func (b *rulebook) compilePolicies(c *checkout.Checkout) error {
	source, err := b.source(c)
	if err == nil && source.Policies != nil {
		b.own, err = policy.Compile(source)
	}
	return err
}

// blame says where an error lies, since the checkout's file may look right.
func (b *rulebook) blame(err error) error {
	if b.base == "" {
		return err
	}
	return fmt.Errorf("%w (a request is judged by the rules of its base, %.12s, so that has to land first)", err, b.base)
}

// standingRules returns a rulebook with the settings of a base and with the flags, but no policies yet.
func (g *Gate) standingRules(base string) (_ *rulebook, err error) {
	b := &rulebook{recalled: g.Base == ""}
	if b.Rules, err = g.Settings.Rules(); err != nil {
		return nil, err
	}
	if base != "" {
		if b.base, err = g.Checkout.Obtain(base); err != nil {
			return nil, fmt.Errorf("a request is judged by the rules of its base, and %w", err)
		}
		here := b.Rules
		if b.Rules, err = rulesAt(g.Checkout, b.base); err != nil {
			return nil, b.blame(err)
		}
		if !reflect.DeepEqual(here, b.Rules) {
			b.differs("the rules in " + checkout.SettingsFile)
		}
	}
	if g.Given.MaxAge != nil {
		b.MaxAge = *g.Given.MaxAge
	}
	withoutFlags := &rulebook{Rules: b.Rules, base: b.base}
	b.compileWithoutFlags = sync.OnceValue(func() *policy.Set {
		if withoutFlags.compilePolicies(g.Checkout) != nil { // they need the flags, so all their denials are stored
			return nil
		}
		return withoutFlags.own
	})
	b.withMain, b.withData = b.Policy != nil && b.Namespaces == nil, b.Policy != nil && b.Data == nil
	b.Policy, b.Data, b.Namespaces = added(b.Policy, g.Given.Policy), added(b.Data, g.Given.Data), added(b.Namespaces, g.Given.Namespaces)
	return b, nil
}

func added(names, more []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, more))))
}

func rulesAt(c *checkout.Checkout, commit string) (settings.Rules, error) {
	files, err := c.ReadTreeAt(commit, checkout.SettingsFile, func(string) bool { return true })
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a commit without the file has the default rules
		return settings.Rules{}, err
	}
	s, err := settings.Parse(files["."])
	if err != nil {
		return settings.Rules{}, err
	}
	return s.Rules()
}

func (b *rulebook) differs(what string) {
	judges := "the base's judge this request"
	if b.differing = true; b.recalled {
		judges = "both judge this plan"
	}
	b.notices = append(b.notices, fmt.Sprintf("%s differ from those of the base, %.12s; %s", what, b.base, judges))
}

// source reads the policies and their data.
func (b *rulebook) source(c *checkout.Checkout) (s policy.Source, err error) {
	s = policy.Source{Namespaces: b.Namespaces, WithMain: b.withMain, WithData: b.withData, Timeout: b.Timeout, Hosts: b.Hosts, Env: b.Env}
	if s.Policies, err = b.trees(c, "policies", b.Policy); err == nil {
		s.Data, err = b.trees(c, "data", b.Data)
	}
	if err == nil && s.Policies == nil && len(s.Data)+len(s.Namespaces) > 0 {
		err = errors.New("there are data or namespaces, and no policies; name their directory with --policy")
	}
	return s, err
}

func (b *rulebook) trees(c *checkout.Checkout, what string, names []string) (trees []policy.Tree, err error) {
	for _, name := range names {
		tree := policy.Tree{Name: name}
		tree.Files, err = c.ReadTree(name, policy.Reads)
		if b.base != "" && filepath.IsLocal(name) {
			files, unread := c.ReadTreeAt(b.base, name, policy.Reads)
			if errors.Is(unread, fs.ErrNotExist) { // to go without them would be the looser way
				b.notices = append(b.notices, fmt.Sprintf("the base, %.12s, has no %s, so the %s there are the checkout's own", b.base, name, what))
			} else {
				here := tree // the checkout's copy only decides the notice, so its error is dropped
				if tree.Files, err = files, unread; !tree.Equal(here) {
					b.differs("the " + what + " in " + name)
				}
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there are no %s at %s; correct the path", what, name)
		}
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// Policies returns those of the checkout itself, for their tests.
func (g *Gate) Policies() (policy.Source, error) {
	b, err := g.standingRules("")
	if err != nil {
		return policy.Source{}, err
	}
	return b.source(g.Checkout)
}
