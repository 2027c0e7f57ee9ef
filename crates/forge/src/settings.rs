use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Github,
    Gitlab,
    #[serde(alias = "forgejo")]
    Gitea,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ForgeSettings {
    pub kind: Option<Kind>,
    pub url: Option<String>,
    pub api_url: Option<String>,
    pub token: Option<String>,
    pub app_id: Option<String>,
    pub app_private_key: Option<String>,
}
