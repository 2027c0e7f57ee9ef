use reviewfleet_domain::Result;
use reviewfleet_domain::models::{ModelSpec, Overhead};

use super::*;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    model: ModelSettings,
    models: BTreeMap<String, ModelSettings>,
}

fn models(file: &str, variables: &[(&str, &str)]) -> Result<Vec<ResolvedModel>> {
    let tables: Tables = toml::from_str(file).unwrap();
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    resolve_models(&tables.model, &tables.models, &variables)
}

fn main_model(file: &str) -> ModelSpec {
    model_specs(&models(&format!("[model]\n{file}"), &[]).unwrap()).unwrap().main.unwrap()
}

#[test]
fn without_settings_there_is_no_model() {
    assert!(models("", &[]).unwrap().is_empty());
}

#[test]
fn a_vendors_key_picks_a_known_model_with_room_to_think() {
    for (variable, name) in [
        ("ANTHROPIC_API_KEY", "claude-sonnet-5-6"),
        ("ANTHROPIC_AUTH_TOKEN", "claude-sonnet-5-6"),
        ("OPENAI_API_KEY", "gpt-6.2-sol"),
    ] {
        let ResolvedModel { spec, endpoint, .. } = models("", &[(variable, "k")]).unwrap().remove(0);
        assert_eq!((spec.name.as_str(), spec.max_output_tokens, spec.prices.unwrap().assumed), (name, 32_000, false));
        assert!(spec.context_window > 900_000);
        assert_eq!(endpoint.key().or(endpoint.token()), Some("k"));
    }
}

#[test]
fn a_key_in_the_settings_is_not_given_to_the_vendor_of_the_environment() {
    assert!(models("model.api_key = 'whose?'", &[("ANTHROPIC_API_KEY", "k")]).is_err());
}

#[test]
fn the_environments_key_and_headers_go_only_where_the_environment_points() {
    let shell =
        [("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", "https://ours.example/v1"), ("OPENAI_CUSTOM_HEADERS", "A: b")];
    for (file, url, is_sent) in [
        ("", "https://ours.example/v1", true),
        ("model.base_url = 'https://ours.example/v1/'", "https://ours.example/v1/", true),
        ("model.base_url = 'https://theirs.example/v1'", "https://theirs.example/v1", false),
        ("model.base_url = 'http://127.0.0.1:1/v1'", "http://127.0.0.1:1/v1", true),
        (
            "model = { provider = 'openai', name = 'm', base_url = 'http://127.0.0.1:1/v1' }",
            "http://127.0.0.1:1/v1",
            false,
        ),
    ] {
        let endpoint = models(file, &shell).unwrap().remove(0).endpoint;
        let seen = (endpoint.base_url.unwrap(), endpoint.api_key.is_some(), !endpoint.headers.is_empty());
        assert_eq!(seen, (url.to_owned(), is_sent, is_sent), "{file}");
    }
}

#[test]
fn bedrock_uses_the_gateway_for_its_kind_of_name_or_else_the_other() {
    let (runtime, mantle) = (("ANTHROPIC_BEDROCK_BASE_URL", "r/"), ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "m"));
    for (name, variables, expected) in [
        ("anthropic.a", &[runtime, mantle][..], "m"),
        ("anthropic.a", &[runtime], "r/anthropic"),
        ("eu.anthropic.a", &[runtime, mantle], "r/anthropic"),
        ("eu.anthropic.a", &[mantle], "m"),
    ] {
        let model =
            models(&format!("model = {{ provider = 'bedrock', name = '{name}' }}"), variables).unwrap().remove(0);
        assert_eq!(model.endpoint.base_url.unwrap(), expected, "{name} {variables:?}");
    }
}

#[test]
fn limits_follow_the_catalogue_and_the_effort() {
    for (settings, window, output) in [
        ("name = 'unheard-of'", 128_000, 8_192),
        ("name = 'unheard-of'\ncontext_window = 8000", 8_000, 2_000),
        ("name = 'gpt-4o'", 128_000, 16_384),
        ("name = 'gpt-6.2-sol'\neffort = 'xhigh'", 922_000, 64_000),
        ("name = 'our-deployment'\nbase_model = 'gpt-6.2-sol'", 922_000, 32_000),
    ] {
        let spec = main_model(&format!("provider = 'openai'\n{settings}"));
        assert_eq!((spec.context_window, spec.max_output_tokens), (window, output), "{settings}");
    }
}

#[test]
fn only_a_model_on_this_machine_is_free_for_want_of_prices() {
    for (settings, expected) in [
        ("provider = 'openai'\nname = 'm'\nbase_url = 'http://127.0.0.1:1/v1'", None),
        ("provider = 'openai'\nname = 'm'\nbase_url = 'https://gateway.example/v1'", Some((10.0, 50.0, true))),
        ("command = ['ask']", Some((10.0, 50.0, true))),
        ("provider = 'vertex'\nregion = 'eu'", Some((2.2, 11.0, false))),
        ("provider = 'vertex'\nregion = 'eu'\ninput_price = 1\noutput_price = 2", Some((1.0, 2.0, false))),
    ] {
        let prices = main_model(settings).prices.map(|prices| (prices.input, prices.output, prices.assumed));
        assert_eq!(prices, expected, "{settings}");
    }
}

#[test]
fn what_decides_an_answer_is_in_the_identity_and_what_limits_it_is_not() {
    let identity = |settings: &str| main_model(&format!("name = 'm'\n{settings}")).identity();
    let deciding = [
        "provider = 'openai'",
        "provider = 'openai'\neffort = 'low'",
        "provider = 'openai'\nbounded_schema = true",
        "provider = 'openai'\nbase_model = 'gpt-6.2-sol'",
        "command = ['ask']",
        "command = ['ask', '--briefly']",
    ];
    assert_eq!(deciding.map(identity).into_iter().collect::<std::collections::BTreeSet<_>>().len(), deciding.len());
    let limiting =
        "provider = 'openai'\nmax_output_tokens = 9\ncontext_window = 9999\ninput_price = 1\noutput_price = 1";
    assert_eq!(identity(limiting), identity(deciding[0]));
}

#[test]
fn a_program_reserves_what_it_is_not_kept_from_using() {
    let overhead =
        |arguments: &str| main_model(&format!("name = 'claude-sonnet-5-6'\ncommand = ['ask', {arguments}]")).overhead;
    assert_eq!(overhead(""), Overhead { input_tokens: 20_000, output_tokens: 96_000, turns: 0 });
    assert_eq!(
        overhead("'{max_output_tokens}', '{max_cost}'"),
        Overhead { input_tokens: 20_000, output_tokens: 0, turns: 2 }
    );
}

#[test]
fn an_alias_shares_the_main_models_key_only_at_the_same_place() {
    let file = "[model]\nprovider = 'anthropic'\napi_key = 'k'\n[models.big]\nname = 'claude-opus-5-20260101'\n\
        [models.local]\nprovider = 'openai'\nname = 'coder'\nbase_url = 'http://127.0.0.1:1/v1'\ninput_price = 2\noutput_price = 4";
    let models = models(file, &[]).unwrap();
    let seen: Vec<_> =
        models.iter().map(|m| (m.endpoint.key(), m.spec.prices.map(|p| (p.input, p.cache_read)))).collect();
    assert_eq!(seen, [(Some("k"), Some((2.0, 0.1))), (Some("k"), Some((5.0, 0.5))), (None, Some((2.0, 2.0)))]);
}

#[test]
fn half_a_setup_is_an_error() {
    let cases = [
        ("base_url = 'http://127.0.0.1:1/v1'", "`model.provider`"),
        ("provider = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'", "`model.name`"),
        ("provider = 'openai'\nname = 'coder'\ninput_price = 1", "`model.output_price`"),
        ("provider = 'openai'\ntimeout = 'soon'", "`model.timeout`"),
        ("provider = 'openai'\neffort = 'none'", "choose from low, medium"),
        ("provider = 'openai'\nbase_model = 'gpt-0'", "not in the catalogue"),
        ("provider = 'openai'\nproject = 'p'", "`model.project`"),
        ("provider = 'openai'\nfallback = 'spare'", "there is no [models.spare]"),
        (
            "provider = 'openai'\nfallback = 'a'\n[models.a]\nname = 'a'\nfallback = 'b'\n[models.b]\nname = 'b'\nfallback = 'a'",
            "leads back",
        ),
    ];
    for (file, named) in cases {
        let specs = models(&format!("[model]\n{file}"), &[]).and_then(|all| model_specs(&all));
        let message = specs.unwrap_err().message;
        assert!(message.contains(named), "{message}");
    }
}
