package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/engine"
	"plangate/internal/seal"
)

// A Record is a stack's source as it was planned.
type Record struct {
	Scope Scope           `json:"scope"`
	Files map[string]File `json:"files"`
}

// A File is what a later checkout may hold under one name.
type File struct {
	Digests  []string `json:"digests,omitempty"` // any of these; if there are none, anything
	Optional bool     `json:"optional,omitzero"` // or nothing
}

// A Snapshot is a scope before planning touched it.
type Snapshot struct {
	taken   time.Time
	dirs    []string
	infos   map[string]fs.FileInfo
	digests map[string]string
}

// Take returns a snapshot of what is known of the scope before init.
func Take(c *checkout.Checkout, scope Scope) (*Snapshot, error) {
	s, err := newSurvey(c, scope)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{time.Now(), scope.Dirs, map[string]fs.FileInfo{}, map[string]string{}}
	files, err := s.files(true)
	if err != nil {
		return nil, err
	}
	for name, r := range files {
		if snapshot.infos[name], err = os.Stat(c.Abs(name)); err == nil && r.status != checkout.Ignored {
			snapshot.digests[name], err = digest(c, name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return snapshot, nil
}

// ListFiles returns the names of the snapshot's files.
func (b *Snapshot) ListFiles() iter.Seq[string] { return maps.Keys(b.infos) }

// written reports whether a file was made or touched since the snapshot.
func (b *Snapshot) written(s *survey, name string, now fs.FileInfo) bool {
	if then := b.infos[name]; then != nil {
		return !then.ModTime().Equal(now.ModTime()) || then.Size() != now.Size()
	}
	return now.ModTime().After(b.taken) || slices.ContainsFunc(b.dirs, func(dir string) bool {
		return checkout.Within(s.checkout.Abs(dir), s.checkout.Abs(name)) && s.belongs(dir, name)
	})
}

// Record returns the source of the whole scope, now that planning has shown it,
// and the names of the files that must travel with the plan.
func (b *Snapshot) Record(c *checkout.Checkout, scope Scope) (record Record, travel []string, err error) {
	s, err := newSurvey(c, scope)
	if err != nil {
		return record, nil, err
	}
	files, err := s.files(true)
	if err != nil {
		return record, nil, err
	}
	record = Record{scope, map[string]File{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		info, err := os.Stat(c.Abs(name))
		if checkout.IsUnreadable(err) {
			return record, nil, err
		}
		if err != nil {
			continue // another stack's planning has just removed it
		}
		r, base, written := files[name], path.Base(name), b.written(s, name, info)
		if r.status == checkout.Ignored && !r.named && !written {
			continue
		}
		before, existed := b.digests[name]
		if !existed && !written && r.status != checkout.Ignored {
			if before, err = digest(c, name); err != nil {
				return record, nil, err
			}
		}
		committed := c.Git && r.status == checkout.Tracked
		file, travels := File{Optional: true}, false
		switch {
		case isOurOutput(info), !committed && (r.isJobsOwn(base) || base == engine.LockFile):
			// Each job has its own of these, and the plan's lock file has its own place in the bundle.
		case isConfig(base) && base != engine.LockFile && before != "":
			// Even if it was written: an edit made while the engine ran is not in the plan.
			file = File{[]string{before}, varFile.MatchString(base) && r.status != checkout.Tracked}
		case written && committed:
			after, err := digest(c, name)
			if err != nil {
				return record, nil, err
			}
			file, travels = File{Digests: []string{before, after}}, base != engine.LockFile
		case written, r.status == checkout.Ignored, r.artifact && !committed:
			travels = !varFile.MatchString(base) // their values are in the plan
		case !r.isLoaded(base) && (r.status == checkout.Untracked || !c.Git && (info.Size() == 0 || output.MatchString(base))):
			// Notes or a log may change. In case a command does use the file, the apply gets the planned bytes.
			travels = true
		default:
			file = File{[]string{before}, r.status == checkout.Untracked}
			travels = file.Optional
		}
		record.Files[name] = file
		if travels && filepath.IsLocal(name) {
			travel = append(travel, name)
		}
	}
	return record, travel, nil
}

// isJobsOwn reports whether a file, unless it is committed, holds one job's credentials.
func (r role) isJobsOwn(base string) bool {
	return r.credential || envFile.MatchString(base) && !r.read && !r.artifact
}

func (r role) isLoaded(base string) bool { return r.named || isConfig(base) }

// isOurOutput reports whether the shell has pointed plangate's output at the file.
func isOurOutput(info fs.FileInfo) bool {
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(f *os.File) bool {
		ours, err := f.Stat()
		return err == nil && os.SameFile(ours, info)
	})
}

// A Difference is a file that is not as it was planned.
type Difference struct {
	Path string `json:"path"`
	How  string `json:"how"` // "changed", "added" or "removed"
}

// Differences compares the record with a checkout.
func (r Record) Differences(c *checkout.Checkout) ([]Difference, error) {
	s, err := newSurvey(c, r.Scope)
	if err != nil {
		return nil, err
	}
	present, err := s.files(false)
	if err != nil {
		return nil, err
	}
	how := map[string]string{}
	for name, file := range r.Files {
		if len(file.Digests) == 0 {
			continue
		}
		switch now, err := digest(c, name); {
		case checkout.IsUnreadable(err) && !isDirectory(c.Abs(name)):
			return nil, err
		case err != nil && !file.Optional:
			how[name] = "removed"
		case err == nil && !slices.Contains(file.Digests, now):
			how[name] = "changed"
		}
	}
	for name, role := range present {
		_, recorded := r.Files[name]
		base := path.Base(name)
		// A stray file that nothing loads, such as a job's log, cannot alter the plan.
		stray := (role.status == checkout.Untracked || !c.Git) && (role.isJobsOwn(base) || role.artifact || !role.isLoaded(base))
		info, err := os.Stat(c.Abs(name))
		if checkout.IsUnreadable(err) {
			return nil, err
		}
		if err == nil && !recorded && !stray && role.status != checkout.Ignored && base != engine.LockFile && !isOurOutput(info) {
			how[name] = "added"
		}
	}
	var differences []Difference
	for _, name := range slices.Sorted(maps.Keys(how)) {
		differences = append(differences, Difference{name, how[name]})
	}
	return differences, nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Digest returns one keyed digest of the whole record.
func (r Record) Digest(key *seal.Key) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if digests := r.Files[name].Digests; len(digests) > 0 {
			parts = append(parts, name, digests[0])
		}
	}
	return key.Digest(parts...)
}

// digest leaves out what differs between machines and means nothing: line
// ends in configuration, a lock file's hashes, and the checkout's path in generated values.
func digest(c *checkout.Checkout, name string) (string, error) {
	file := c.Abs(name)
	base := filepath.Base(file)
	if !isConfig(base) {
		return ContentDigest(file)
	}
	data, err := os.ReadFile(file)
	if base == engine.LockFile {
		data = []byte(config.LockedVersions(data))
	}
	if base == config.ValuesFile {
		data = bytes.ReplaceAll(data, []byte(filepath.ToSlash(c.Root)), nil)
	}
	return seal.SHA256(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))), err
}

// ContentDigest returns the SHA-256 of a file's bytes.
func ContentDigest(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}
