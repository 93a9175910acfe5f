//! Completing, starting and cancelling requests.
