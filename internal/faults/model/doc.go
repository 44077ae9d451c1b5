// Package model holds only tests: they run random histories of pull requests and CI jobs through the
// built binary, and compare the result with the bare engine. See docs/model-test.md.
package model
