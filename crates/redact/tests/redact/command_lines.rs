//! Passwords among a command's arguments, and options that only look like them.

use crate::secrets::{fill, reported};

#[test]
fn passwords_in_commands_are_hidden_and_reported() {
    let cases = [
        "+curl -u deploy:«<a20>» https://ci.example.invalid/run",
        "+curl -sSu 'deploy:«sword fish»' host",
        "+curl --user=\"deploy:«hunter2»\" host",
        "+curl -u $USER:«swordfish» host",
        "+curl -u «<a24>»: host",
        " curl -X POST \\\n   --fail \\\n+  -u deploy:«swordfish» \\",
        "+  --user deploy:«<a20>» \\",
        "+run([\"curl\", \"-u\", \"deploy:«<a20>»\", url])",
        "+mysql -u root -p«swordfish» shop",
        "+mysqldump --password='«swordfish»' shop",
        "+sshpass -p '«<a12>»' ssh -p 2222 host",
        "+docker login -u ci -p «<a20>» registry && docker run -p 8080:80 app",
        "+mongosh -u app -p «hunter2»",
        "+redis-cli -a «<a20>» ping",
        "+sqlcmd -S db -U sa -P '«Summer2024!»'",
        "+ldapsearch -D cn=app -w «<a12>»",
        "+smbclient //host/share -U app%«<a12>»",
        "+openssl pkcs12 -export -passout pass:«<a12>»",
        "+htpasswd -cb users alice «<a12>»",
        "+keytool -list -storepass «swordfish»",
        "+deploy --db-password «hunter2»",
        "+deploy --api-key «<a32>»",
        "+kubectl create secret generic db --from-literal=dsn=«<a24>»",
        "+echo «<a24>» | docker login -u ci --password-stdin",
        "+echo 'app:«<a12>»' | chpasswd",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for case in cases {
        for path in ["a.sh", "README.md"] {
            let found: Vec<_> = reported(path, None, &fill(&mut rng, case)).iter().map(|found| found.public).collect();
            assert_eq!(found, [false], "{case}");
        }
    }
}

#[test]
fn other_arguments_are_left_alone() {
    let cases = [
        "curl -u \"$USER:$PASSWORD\" host",
        "curl -u deploy:${TOKEN} host",
        "curl -u user:password host",
        "curl -u user:pass host",
        "curl -u admin:<token> host",
        "curl -u deploy https://example.invalid",
        "curl host && docker run -u nobody:nogroup app",
        "docker run -u 1000:1000 --user www-data:www-data app",
        "docker run --name mongo -p 27017:27017 mongo",
        "mysql -u root -p shop",
        "mysql -u root -p$password shop",
        "mysql shop && mkdir -p build/output",
        "go test ./mysql -parallel 4",
        "Give the --password option to be asked for one.",
        "psql --no-password database1",
        "deploy --password DB_PASSWORD --token-file tokens/ci1",
        "parser.add_argument(\"--password\", default=None)",
        "docker build --secret id=npmrc,src=.npmrc .",
        "kubectl create configmap app --from-literal=level=warning",
        "echo \"$TOKEN\" | docker login --password-stdin",
    ];
    for case in cases {
        assert_eq!(reported("a.sh", None, &format!("+{case}")), [], "{case}");
    }
}
