// Package check holds the pure decisions behind the facts of a verdict.
package check
