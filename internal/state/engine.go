package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"plangate/internal/checkout"
	"plangate/internal/engine"
	"plangate/internal/scratch"
	"plangate/internal/value"
)

// inScratch runs use in a directory that holds only files, with the variables of l, so that no provider or module is needed.
func inScratch(l Location, access Access, files map[string]string, use func(engine.Workdir) ([]byte, error)) ([]byte, error) {
	binary, err := access.Engine()
	if err != nil {
		return nil, err
	}
	dir, err := scratch.Dir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	return use(engine.Workdir{Engine: binary, Dir: dir, Env: slices.Concat(access.Env.Without("TF_DATA_DIR", "TF_WORKSPACE"), l.Variables)})
}

// pull has the engine read a state from its backend.
func (r *Reader) pull(ctx context.Context, l Location, access Access) ([]byte, error) {
	settings := literal(l.Config, r.Checkout.Abs(l.Dir))
	backend := fmt.Sprintf(`{"terraform": {"backend": {%s: %s}}}`, value.String(l.Backend), settings)
	if l.Backend == "cloud" {
		backend = fmt.Sprintf(`{"terraform": {"cloud": %s}}`, settings)
	}
	data, err := inScratch(l, access, map[string]string{"backend.tf.json": backend, "encryption.tf": l.Encryption}, func(w engine.Workdir) ([]byte, error) {
		selected := w.Env.With("TF_WORKSPACE", cmp.Or(l.Workspace, "default"))
		if l.Backend == "cloud" || l.Backend == "remote" { // these may have no default workspace
			w.Env = selected
		}
		if _, err := w.Output(ctx, "init", "-no-color"); err != nil {
			return nil, err
		}
		w.Env = selected
		return w.Output(ctx, "state", "pull", "-no-color")
	})
	if err != nil {
		return nil, fmt.Errorf("%w; give this job access to the %s backend", err, l.Backend)
	}
	return data, nil
}

// literal returns backend settings as JSON configuration that works in another directory.
func literal(settings value.Map, dir string) jsontext.Value {
	kept := value.Map{}
	for name, v := range settings {
		file := checkout.Join(dir, value.Text(v))
		switch info, err := os.Stat(file); {
		case v.Kind() == 'n':
		case v.Kind() == '{':
			kept[name] = literal(value.Members(v), dir)
		case err == nil && info.Mode().IsRegular() && (name == "credentials" || strings.HasSuffix(name, "_path") || strings.HasSuffix(name, "_file")):
			kept[name] = value.String(file)
		default:
			kept[name] = v
		}
	}
	data, _ := json.Marshal(kept)
	return data
}

// ErrEncrypted is wrapped by the error for a state that was read and could not be decrypted.
var ErrEncrypted = errors.New("it is encrypted")

// decrypt has OpenTofu open a copy of an encrypted state.
func (r *Reader) decrypt(ctx context.Context, l Location, encrypted []byte, access Access) (*State, error) {
	data, err := decryptFile(ctx, l, encrypted, access)
	if err == nil {
		return Parse(data)
	}
	if l.DataSource != "" {
		var s *State
		if s, err = decryptAsDataSource(ctx, l, encrypted, access); err == nil {
			return s, nil
		}
	}
	return nil, fmt.Errorf("%w, and %w; give this job tofu and the state's key (TF_ENCRYPTION, or the variables that the encryption block uses)", ErrEncrypted, err)
}

func decryptFile(ctx context.Context, l Location, encrypted []byte, access Access) ([]byte, error) {
	return inScratch(l, access, map[string]string{"terraform.tfstate": string(encrypted), "encryption.tf": l.Encryption}, func(w engine.Workdir) ([]byte, error) {
		return w.Output(ctx, "state", "pull", "-no-color")
	})
}

// decryptAsDataSource serves a consumer whose key for the upstream is under
// remote_state_data_sources. That way loses the marks, so all outputs count as sensitive.
func decryptAsDataSource(ctx context.Context, l Location, encrypted []byte, access Access) (*State, error) {
	main := fmt.Sprintf(`data %[1]q %[2]q {
  backend = "local"
  config  = { path = "upstream" }
}
output "all" {
  value     = data.%[1]s.%[2]s.outputs
  sensitive = true
}
`, RemoteStateType, l.DataSource)
	data, err := inScratch(l, access, map[string]string{"upstream": string(encrypted), "encryption.tf": l.Encryption, "main.tf": main}, func(w engine.Workdir) ([]byte, error) {
		if _, err := w.Output(ctx, "apply", "-auto-approve", "-no-color"); err != nil {
			return nil, err
		}
		return w.Output(ctx, "output", "-json", "all")
	})
	if err != nil {
		return nil, err
	}
	s := &State{Outputs: map[string]Output{}}
	for name, v := range value.Members(bytes.TrimSpace(data)) {
		s.Outputs[name] = Output{Value: v, Sensitive: true}
	}
	return s, nil
}
