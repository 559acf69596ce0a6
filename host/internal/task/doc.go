// Package task stores and runs work that outlives the run that started it.
//
// A subpackage defines a Record, registers a Kind with the Runner, and implements only its state machine. The Runner
// saves records, resumes active tasks after a restart, retries failed steps, and dispatches cancellation, reports and
// retention. NewRequest builds the turns that a task submits to its conversation.
package task
