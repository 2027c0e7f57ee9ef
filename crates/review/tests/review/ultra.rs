//! The ultra tier.

use reviewfleet_domain::report::Verdict;

use crate::harness::*;
use crate::script::*;

const AUTO: &str = "critical_paths = ['shop']\nultra = { enabled = true, auto = true }";

#[test]
fn it_needs_its_switch_and_a_label_or_a_critical_path() {
    let cases = [
        ("critical_paths = ['shop']\nultra.auto = true", "review:ultra", false),
        ("critical_paths = ['shop']\nultra.enabled = true", "bug", false),
        ("ultra = { enabled = true, auto = true }", "bug", false),
        ("ultra.enabled = true", "review:ultra", true),
        (AUTO, "bug", true),
    ];
    for (policy, label, runs) in cases {
        let mut world = World::new(policy, [cart()]);
        world.change.labels = vec![label.into()];
        let tier = if runs { "ultra-rules ultra-bugs ultra-history ultra-comments " } else { "" };
        assert_eq!(world.round(silence).passes(), format!("engineer {tier}synthesis"), "{policy}");
    }
}

#[test]
fn every_finding_is_verified_on_its_own_model_and_blocks_or_advises() {
    for (priority, confidence, verdict) in [("P2", 0.8, Verdict::Block), ("P0", 0.79, Verdict::Ship)] {
        let mut world = World::new(AUTO, [cart()]);
        world.models.named.insert("ultra".into(), model("strong", 200_000, 8_192));
        let round = world.round(|call| match call.pass.as_str() {
            "ultra-bugs" => finds([division(priority)]),
            "verify" => call.rules(true, "", Some(confidence)),
            _ => None,
        });
        assert_eq!(
            (round.report.verdict, round.only().advice, round.only().folded),
            (verdict, verdict == Verdict::Ship, false)
        );
        assert_eq!(
            ["engineer", "ultra-bugs", "verify"].map(|pass| &*round.of(pass)[0].prompt.model.name),
            ["main", "strong", "strong"]
        );
    }
}

#[test]
fn its_advice_does_not_soften_the_same_finding_from_the_panel() {
    let round = World::new(AUTO, [cart()]).round(|call| match call.pass.as_str() {
        "engineer" => finds([division("P1")]),
        "ultra-bugs" => finds([division("P0")]),
        "verify" => call.rules(true, "", Some(0.75)),
        _ => None,
    });
    assert_eq!((round.report.verdict, round.only().advice), (Verdict::Hold, false));
}
