//! The bot against a real Gitea that sends real webhooks. Each test has a repository and a bot of its own.

mod commands;
mod faults;
mod host;
mod installing;
mod permissions;
mod project;
mod pull;
mod pushes;
mod replies;
mod stacks;
mod when;
