//! Who wrote a message on GitHub or GitLab, and what they may do.

use reviewfleet_forge::Role;
use reviewfleet_test_support::forge_double::{Access, ForgeDouble, SERVICE_ACCOUNT, VISITOR};

use crate::fixture::Fixture;

#[tokio::test]
async fn each_of_the_forges_roles_is_one_of_ours() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let fixture = Fixture::new(&forge).await;
        forge.say(&fixture.pull, VISITOR, "Hello");
        let visitor = fixture.request.conversation().await.unwrap().remove(0).author;
        assert_eq!(fixture.request.role_of(&visitor).await, Ok(Role::Reader));
        let cases = [
            (Access::Read, Role::Reader),
            (Access::Triage, Role::Reader),
            (Access::Write, Role::Writer),
            (Access::Maintain, Role::Maintainer),
            (Access::Admin, Role::Maintainer),
        ];
        for (access, role) in cases {
            forge.set_role(&fixture.pull, VISITOR, access);
            assert_eq!(fixture.request.role_of(&visitor).await, Ok(role), "{access:?}");
        }
    }
}

#[tokio::test]
async fn a_bot_is_known_even_if_its_name_hides_it() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let fixture = Fixture::new(&forge).await;
        for (login, is_bot) in [(VISITOR, false), (SERVICE_ACCOUNT, true)] {
            forge.say(&fixture.pull, login, "Hello");
            let author = fixture.request.conversation().await.unwrap().pop().unwrap().author;
            assert_eq!(fixture.request.is_bot(&author).await, Ok(is_bot), "{login}");
        }
    }
}

#[tokio::test]
async fn an_edited_message_keeps_its_id_and_says_so() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let fixture = Fixture::new(&forge).await;
        let id = forge.say(&fixture.pull, VISITOR, "Hello");
        let before = fixture.request.conversation().await.unwrap().remove(0);
        forge.edit(&fixture.pull, id, "Goodbye");
        let after = fixture.request.conversation().await.unwrap().remove(0);
        assert_eq!((before.is_edited, after.is_edited, after.id, &*after.text), (false, true, before.id, "Goodbye"));
    }
}
