package plan

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"

	"plangate/internal/state"
	"plangate/internal/value"
)

// ErrEncrypted is the error for a plan file that only the engine can open.
var ErrEncrypted = errors.New("the plan file is encrypted")

// backendSettingsPath leads from the Plan message to the MessagePack encoding of the backend's settings.
var backendSettingsPath = []protowire.Number{backendField, 2, 1}

// ReplaceBackendCredentials returns the plan file with other credentials in its backend's settings, and nothing else changed.
// The engine applies a saved plan with the settings in the file, whatever init was given.
func ReplaceBackendCredentials(file []byte, changes []state.CredentialChange) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, ErrEncrypted
	}
	message, err := fs.ReadFile(archive, "tfplan")
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		key := encodeScalar(value.String(change.Name))
		before, after := slices.Concat(key, encodeScalar(change.Before)), slices.Concat(key, encodeScalar(change.After))
		matchCount := 0
		message, err = rewriteField(message, backendSettingsPath, func(settings []byte) []byte {
			matchCount += bytes.Count(settings, before)
			return bytes.Replace(settings, before, after, 1)
		})
		if err != nil || matchCount != 1 {
			return nil, fmt.Errorf("cannot locate the backend setting %q in the plan file; give the backend its credentials through its environment variables", change.Name)
		}
	}
	var result bytes.Buffer
	writer := zip.NewWriter(&result)
	for _, entry := range archive.File {
		if entry.Name != "tfplan" {
			err = errors.Join(err, writer.Copy(entry))
			continue
		}
		w, createErr := writer.Create(entry.Name)
		if createErr != nil {
			return nil, createErr
		}
		_, writeErr := w.Write(message)
		err = errors.Join(err, writeErr)
	}
	err = errors.Join(err, writer.Close())
	return result.Bytes(), err
}

// rewriteField returns a protobuf message with rewrite applied to the length-delimited field at path.
func rewriteField(message []byte, path []protowire.Number, rewrite func([]byte) []byte) (result []byte, err error) {
	if len(path) == 0 {
		return rewrite(message), nil
	}
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		field := message[:size]
		if number == path[0] && kind == protowire.BytesType {
			content, _ := protowire.ConsumeBytes(field[protowire.SizeTag(number):])
			if content, err = rewriteField(content, path[1:], rewrite); err != nil {
				return nil, err
			}
			field = protowire.AppendBytes(protowire.AppendTag(nil, number, kind), content)
		}
		result, message = append(result, field...), message[size:]
	}
	return result, nil
}

// encodeScalar returns the shortest MessagePack encoding of a JSON string or null.
func encodeScalar(v jsontext.Value) []byte {
	const null, fixedString, string8, string16, string32 = 0xc0, 0xa0, 0xd9, 0xda, 0xdb
	text := value.Text(v)
	var header []byte
	switch length := len(text); {
	case v.Kind() == 'n':
		header = []byte{null}
	case length < 32:
		header = []byte{fixedString | byte(length)}
	case length <= math.MaxUint8:
		header = []byte{string8, byte(length)}
	case length <= math.MaxUint16:
		header = binary.BigEndian.AppendUint16([]byte{string16}, uint16(length))
	default:
		header = binary.BigEndian.AppendUint32([]byte{string32}, uint32(length))
	}
	return append(header, text...)
}
