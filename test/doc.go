// Package test holds the tests that run the real pcop binary: scripts under
// testdata, a folder for each area, and Go tests for what a script cannot do.
// CONTRIBUTING.md describes the commands that scripts have.
package test
