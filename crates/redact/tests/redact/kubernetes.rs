//! The data of a Secret, whole and in part, and the manifests that only look like one.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::secrets::{fill, reported};

#[test]
fn values_are_hidden_and_the_secret_ones_reported() {
    // The path, the hunk's heading, its lines, and how many are reported. § is a secret in base64.
    let cases = [
        ("a.yaml", None, "+kind: Secret\n+data:\n+  DB: «§»\n+  USER: «YWRtaW4=» # admin\n+type: Opaque", 1),
        ("a.yaml", None, "+data:\n+  DB: \"«§»\"\n+  PIN: «MTIz»\n+kind: Secret\n+metadata:\n+  name: db", 1),
        ("a.yaml", None, "+kind: Secret\n+stringData:\n+  host: «db.internal»\n+  dsn: '«<a20>»'", 1),
        ("a.yaml", None, "+kind: Secret\n+stringData:\n+  app.ini: |\n+    «salt = abc»\n+    pin: «1234»", 0),
        ("a.yaml", None, "+kind: Secret\n+data:\n+{{- if .Values.a }}\n+  a: {{ .Values.a }}\n+  b: «§»", 1),
        ("a.yaml", None, "+kind: Secret\n+data: {a: «§», b: \"«YWJj»\"}", 1),
        ("a.yaml", None, "+kind: Secret\n+data:\n+  a: «§»\n+---\n+data:\n+  b: §\n+kind: ConfigMap", 1),
        (
            "a.yaml",
            None,
            "+items:\n+- data:\n+    a: §\n+  kind: ConfigMap\n+- data:\n+    b: «YWJj»\n+  kind: Secret",
            0,
        ),
        (
            "a.json",
            None,
            "+{\n+  \"kind\": \"Secret\",\n+  \"data\": {\n+    \"a\": \"«§»\",\n+    \"b\": \"«YWJj»\"\n+  }\n+}",
            1,
        ),
        ("a.yaml", None, "+      {\"data\":{\"a\":\"«§»\"},\"kind\":\"Secret\"}", 1),
        ("a.sh", None, "+kubectl apply -f - <<EOF\n+kind: Secret\n+data:\n+  a: «§»\n+EOF", 1),
        ("a.yaml", Some("data:"), "   a: «§»\n-  b: «§»\n+  b: «§»\n   c: «YWRtaW4=»", 1),
        ("a.yaml", Some("data:"), "+  a: «YWJj»\n kind: Secret", 0),
        ("a.yaml", Some("stringData:"), "   a: «plain»\n+  b: «<a20>»\n ---\n kind: Service", 1),
        ("a.yaml", Some("metadata:"), "   name: db\n type: Opaque\n data:\n+  a: «§»", 1),
        ("a.yaml", Some("items:"), "     a: «§»\n+    b: «§»", 1),
        ("a.yaml", Some("data:"), "   level: warnings\n+  commit: <h40>\n+  url: https://example.invalid", 0),
        ("a.yaml", None, "+kind: ExternalSecret\n+spec:\n+  data:\n+    - secretKey: db\n+      remoteRef: shop", 0),
        ("a.ts", None, "+  kind: \"Secret\",\n+  stringData: {\n+    dsn: props.dsn,\n+  },", 0),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for (path, heading, lines, count) in cases {
        let encoded = BASE64_STANDARD.encode(fill(&mut rng, "<a24>"));
        assert_eq!(reported(path, heading, &fill(&mut rng, lines).replace('§', &encoded)).len(), count, "{lines}");
    }
}
