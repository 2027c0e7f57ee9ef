//! What people say on a pull request, who they are, and our answers.

use reviewfleet_domain::Result;

use crate::marker::{self, Marker};
use crate::own_posts::{OwnPosts, Post, PostKind};
use crate::publish::discard_drafts;
use crate::{PullRequest, client};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Person {
    pub name: String,
    /// The forge's own number for the account.
    pub id: String,
    /// As far as the name or the post shows. [`PullRequest::is_bot`] asks the forge.
    pub is_bot: bool,
}

/// What someone may do in a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Reader,
    Writer,
    Maintainer,
}

/// A comment, or the text of a review.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// Unique within the pull request.
    pub id: String,
    pub author: Person,
    pub text: String,
    /// By the forge's clock.
    pub created_ms: i64,
    /// Someone other than its author may have written the present text.
    pub is_edited: bool,
    pub is_ours: bool,
    /// Equal for the messages of one thread on a line, and otherwise empty.
    pub thread: String,
    /// The ids of the findings that its thread is about. Only on Gitea can a thread have several.
    pub findings: Vec<String>,
    post: Post,
}

impl PullRequest {
    /// Everyone's messages, the oldest first. The comments that set out findings are left out.
    pub async fn conversation(&self) -> Result<Vec<Message>> {
        let read = async {
            let (client, identity) = self.signed_in().await?;
            Ok(messages(&identity, client.posts(&identity, true).await?.all))
        };
        self.repository().with_deadline(read).await
    }

    pub async fn role_of(&self, person: &Person) -> Result<Role> {
        self.repository().with_deadline(async { client::connect(&self.address).await?.role_of(person).await }).await
    }

    pub async fn is_bot(&self, person: &Person) -> Result<bool> {
        let ask = async { Ok(person.is_bot || client::connect(&self.address).await?.is_bot(person).await?) };
        self.repository().with_deadline(ask).await
    }

    /// Answers in the message's thread, unless we have answered it. `markdown` must be inert.
    pub async fn answer(&self, message: &Message, markdown: &str) -> Result<()> {
        let answer = async {
            let (client, identity) = self.signed_in().await?;
            let mut own_posts = OwnPosts::new(&identity, client.posts(&identity, false).await?);
            if own_posts.has_answered(&message.id) {
                return Ok(());
            }
            let body = Marker { answers: Some(message.id.clone()), ..Marker::default() }.above(markdown);
            if message.post.kind == PostKind::OnLine {
                discard_drafts(&*client, &identity, &mut own_posts).await?;
                if client.reply(&message.post, &body).await?.refusal()?.is_none() {
                    return Ok(());
                }
                // The line may be gone, and Gitea keeps a draft of what it refuses.
                let mut own_posts = OwnPosts::new(&identity, client.posts(&identity, false).await?);
                discard_drafts(&*client, &identity, &mut own_posts).await?;
            }
            client.comment(&body).await.map(drop)
        };
        self.repository().with_deadline(answer).await
    }

    /// Puts a thumb on a message, where the forge allows that.
    pub async fn acknowledge(&self, message: &Message) -> Result<()> {
        let react = async { client::connect(&self.address).await?.react(&message.post).await?.refusal().map(drop) };
        if message.post.kind == PostKind::Review { Ok(()) } else { self.repository().with_deadline(react).await }
    }
}

fn messages(identity: &str, mut posts: Vec<Post>) -> Vec<Message> {
    posts.sort_by_key(|post| (post.created_ms, post.id.len(), post.id.clone()));
    let markers: Vec<Option<Marker>> = posts.iter().map(|post| post.own_marker(identity)).collect();
    let on_lines = posts.iter().zip(&markers).filter(|(post, _)| post.kind == PostKind::OnLine);
    let roots: Vec<(&Post, &String)> =
        on_lines.filter_map(|(post, marker)| Some((post, marker.as_ref()?.findings.first()?))).collect();
    let message = |(post, marker): (&Post, &Option<Marker>)| {
        if marker.as_ref().is_some_and(|marker| marker.answers.is_none()) || post.body.trim().is_empty() {
            return None;
        }
        let thread = if post.kind == PostKind::OnLine { post.thread.clone() } else { String::new() };
        let mut about: Vec<_> = roots.iter().filter(|(root, _)| !thread.is_empty() && root.thread == thread).collect();
        // Gitea tells threads apart only by their line, but files a reply under the review that it answers.
        if about.iter().any(|(root, _)| root.review == post.review) {
            about.retain(|(root, _)| root.review == post.review);
        }
        Some(Message {
            id: format!("{:?}-{}", post.kind, post.id).to_lowercase(),
            author: post.author.clone(),
            text: if marker.is_some() { marker::visible(&post.body) } else { &post.body }.to_owned(),
            created_ms: post.created_ms,
            is_edited: post.is_edited,
            is_ours: marker.is_some(),
            thread,
            findings: about.into_iter().map(|(_, finding)| (*finding).clone()).collect(),
            post: post.clone(),
        })
    };
    posts.iter().zip(&markers).filter_map(message).collect()
}
