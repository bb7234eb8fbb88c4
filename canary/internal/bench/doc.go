// Package bench measures the canary rule against simulated fleets.
//
// It has only tests and benchmarks. The fleet knows nothing of the rule's
// statistics: it produces the counts that the controller would read.
package bench
