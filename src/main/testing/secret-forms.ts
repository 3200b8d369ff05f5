// Made-up forms in which secrets occur, and text that only resembles them. `§` marks where a value goes.

/** Forms that delimit a value, so that it may hold any punctuation. */
export const DELIMITED_FORMS = String.raw`
DB_PASSWORD=§
export PGPASSWORD=§
API_KEY_PROD=§
GITLAB_TOKEN_RO=§
SECRET_KEY_BASE=§
REDIS_PASSWORD_ACME=§
SMTP_PASS="§"
MYSQL_PWD='§'
.env:12:STRIPE_SECRET=§
+JWT_SECRET=§
    12→ADMIN_PASSWORD=§
      - POSTGRES_PASSWORD=§
docker run -e MYSQL_ROOT_PASSWORD=§ -d mysql
docker build --build-arg NPM_TOKEN=§ .
set "API_TOKEN=§"
set -gx DEPLOY_TOKEN §
setx API_KEY "§"
$env:DB_PASSWORD = "§"
$pw = ConvertTo-SecureString "§" -AsPlainText -Force
Connect-Db -Password "§"
ENV DB_PASSWORD §
ARG AUTH_TOKEN=§
API_TOKEN ?= §
#define WIFI_PASSWORD "§"
password: §
  client_secret: "§"
  db_password: '§' # rotate monthly
password: |⏎  §⏎user: app
db:⏎  password:⏎    value: §
password = "§"
password = §
aws_secret_access_key = §
spring.datasource.password=§
db.password.prod=§
{"password":"§","user":"app"}
{"auth": {"accessToken": "§"}}
{'api_key': '§', 'page': 2}
'password' => '§',
:secret_token => "§"
config["password"] = "§"
os.environ['API_TOKEN'] = '§'
const apiKey: string = "§";
private static final String DB_PASSWORD = "§";
password: Optional[str] = "§"
const API_KEY: &'static str = "§";
var dbPassword string = "§"
token := "§"
jwtSecret := []byte("§")
char password[] = "§";
Dim password As String = "§"
let password = String::from("§");
SECRET_KEY = b'§'
password = """§"""
api_key <- "§"
const clientSecret =⏎  '§';
connect(host="db", password="§")
const secret = process.env.JWT_SECRET || '§';
const token = process.env.API_TOKEN ?? "§";
os.getenv("DB_PASSWORD", "§")
os.environ.get("API_KEY", default="§")
define('DB_PASSWORD', '§');
props.setProperty("password", "§");
headers.set('X-Api-Key', '§')
dataSource.setPassword("§");
builder.apiKey("§").build()
requests.get(url, auth=("admin", "§"))
smtp.login('me@example.com', '§')
new NetworkCredential("svc", "§")
await page.fill('#password', '§');
await page.getByLabel('Password').fill('§');
if (password === "§") return;
["deploy", "--password", "§"]
<password>§</password>
<ns:ApiKey type="live">§</ns:ApiKey>
<clientSecret><![CDATA[§]]></clientSecret>
<user name="app" password="§"/>
<add key="ApiKey" value="§" />
<property name="hibernate.connection.password">§</property>
<property value="§" name="db.password"/>
<input type="password" name="pw" value="§">
<key>APIToken</key>⏎<string>§</string>
<name>fs.s3a.secret.key</name>⏎<value>§</value>
- name: API_TOKEN⏎  value: §
- name: DB_PASSWORD⏎  value: "§"
- value: "§"⏎  name: DB_PASSWORD
{"name":"DB_PASSWORD","value":"§"}
{"ParameterKey": "DBPassword", "ParameterValue": "§"}
{"Name": "/prod/db/password", "Type": "SecureString", "Value": "§"}
variable "db_password" {⏎  type    = string⏎  default = "§"⏎}
**Password:** §
**Password**: §
- **Admin password (staging):** ˋ§ˋ
Access token: §
Secret Access Key: §
Password:⏎§
| Password | § |
| ˋAPI_KEY_PRODˋ | ˋ§ˋ | production |
| user | password |⏎|---|---|⏎| app | § |
 id | api_key⏎----+--------⏎  1 | §
CREATE USER app WITH PASSWORD '§';
alter role app with encrypted password '§';
CREATE USER 'app'@'%' IDENTIFIED BY '§';
SET PASSWORD FOR 'app'@'localhost' = '§';
UPDATE users SET password = '§' WHERE id = 1;
INSERT INTO users (name, password) VALUES ('ann', '§');
deploy --password § --yes
deploy --db-pass='§'
java -Dapp.secret=§ -jar app.jar
helm install db --set auth.rootPassword=§
kubectl create secret generic db --from-literal=password='§'
aws configure set aws_secret_access_key §
gh secret set DEPLOY_TOKEN --body "§"
mysql -h db -u root -p'§' shop
sshpass -p '§' ssh host
redis-cli -h cache -a § ping
sqlcmd -S db -U sa -P "§"
curl -s -X POST \⏎  -u 'admin:§' localhost
echo '§' | docker login -u me --password-stdin
openssl pkcs12 -export -passout pass:§
htpasswd -bc .htpasswd admin §
keytool -list -storepass §
requirepass §
machine example.com login app password §
db.example.com:5432:shop:app:§
postgres://app:§@db.example.com:5432/shop
redis://:§@cache:6379
Server=db;User Id=sa;Password=§;Encrypt=true
host=db user=app password=§ sslmode=require
jdbc:mysql://db/shop?user=app&password=§&useSSL=true
My password is "§"
The password for the staging database is §.
I changed the admin password to § yesterday
use § as the password
Login: admin / §
Das Passwort lautet §
Mein Passwort für den Server ist „§“
La contraseña es §
Le mot de passe est : §
A senha do banco é §
Het wachtwoord is §
Пароль от базы: §
数据库密码是§，请保密
密码：§
パスワードは§です
비밀번호는 §입니다
public string ClientSecret { get; set; } = "§";
api_key: str = Field(default="§")
<Login apiKey={"§"} />
new Sequelize('db', 'user', '§', {})
<td>Password</td><td>§</td>
-  - name: DB_PASSWORD⏎-    value: §
aws ssm put-parameter --name /prod/db/password --type SecureString --value §
the root password on that box is §, do not share it
DB_PASSWORD_FOR_USER=§
`;

/** Forms for generated tokens only. */
export const TOKEN_FORMS = `
STRIPE_KEY=§
MAPS_KEY_PROD=§
apikey: §
x-api-key: §
PRIVATE-TOKEN: §
Ocp-Apim-Subscription-Key: §
Authorization: Bearer §
Proxy-Authorization: Basic §
Authorization: §
curl -H "Authorization: token §" localhost
{"Authorization": "Bearer §"}
req.Header.Set("Authorization", "Bearer §")
Cookie: theme=dark; sid=§; lang=en
Set-Cookie: session=§; Path=/; HttpOnly
{"Cookie":"a=§"}
curl --cookie "remember=§" localhost
document.cookie = "id=§"
https://example.com/v1?alt=json&key=§&page=2
https://example.com/cb#access_token=§&state=1
https://example.com/blob?sv=2024&sig=§
https://example.com/?next=%2Fcb%3Ftoken%3D§
app:§@tcp(db:3306)/shop
https://oauth2:§@example.com/repo.git
//registry.example.com/:_authToken=§
npm config set //registry.example.com/:_authToken §
{"auths": {"example.com": {"auth": "§"}}}
    client-key-data: §
AccountName=app;AccountKey=§;EndpointSuffix=example.com
API_TOKEN=＄{API_TOKEN:-§}
"api_keys": ["§", "other"]
tokens:⏎  - §
user,token⏎ann,§
level=info token=§ status=200
Config{Host:"db", APIKey:"§"}
{ token: §, retries: 3 }
{&quot;token&quot;:&quot;§&quot;}
The API key is §.
Here's my token: §
here is the api key § please use it
Your new access token for the CI runner is ˋ§ˋ
API密钥为§
токен: §
API_KEY_BACKEND=§
`;

export const HARMLESS_TEXTS = `
const token = await getToken(request);
password: string;
  password: string
  password?: string | null
  password: hashedPassword,
password = user.password
password = request.form["password"]
password = getpass("Password: ")
token = self.oauth2.access_token
token = tokens[i + 1]
apiKey: process.env.OPENAI_API_KEY,
API_KEY = os.environ["API_KEY"]
API_KEY=os.getenv("API_KEY")
secret := base64.StdEncoding.EncodeToString(key)
password: Option<String>,
Client(api_key=api_key, password=password)
def login(user, password=None):
if (token === "identifier") next();
const label = hasPassword ? password : "none yet";
print("Password: " + password + "!")
url = base + "?token="+token+"&page=2"
log.Printf("token: %s", token)
fields = ["username", "password", "email"]
{"password": "Password is required"}
{"password": "Passwort", "token": "Access token"}
<label for="password">Password</label>
<input type="password" name="password" autocomplete="current-password">
PASSWORD_FIELD = "user_password"
PASSWORD_MIN_LENGTH=12
TOKEN_URL=https://example.com/oauth/token
TOKEN_EXPIRY=3600
SECRET_NAME=prod-db-2024
API_KEY_HEADER=X-Api-Key
TOKEN_FILE=/run/secrets/token GOOGLE_APPLICATION_CREDENTIALS=./keys/service.json
PWD=/home/ann/project
max_tokens=4096 and "input_tokens": 120345
tokens: 152340, token_count=8812, maxOutputTokens: 32000
nextPageToken: "CgVhYmMxMhIGeHl6OTg3"
tokenizer = "cl100k_base"
eos_token = "<|endoftext|>"
export GITHUB_TOKEN=$TOKEN_FROM_CI
DB_PASSWORD=$(cat /run/secrets/db)
password: ＄{DB_PASSWORD}
token: ＄{{ secrets.GITHUB_TOKEN }}
password: "{{ vault_db_password }}"
password: !secret db_password
set PASSWORD=%DB_PASSWORD%
API_KEY=your-api-key-here
API_KEY=<your key>
API_KEY=xxxxxxxxxxxx
ANTHROPIC_API_KEY=sk-ant-...
password: ********
DB_PASSWORD=⏎DB_HOST=db1.example.com
Authorization: Bearer <your token>
Authorization: Bearer $TOKEN
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      name: db-2⏎      key: password
permissions:⏎  id-token: write
secrets: inherit
"jsonwebtoken": "^9.0.2", "js-tokens": "4.0.0"
mysql -u root -p shop && mkdir -p backups && find . -print
docker login --password-stdin registry.example.com
docker run -p 8080:80 -u 1000:1000 app
ssh://git@example.com:22/repo and http://localhost:3000/@vite/client
postgres://user:password@localhost/db and postgres://app:＄{DB_PASSWORD}@db/app
commit 9fceb02d0ae598e95dc970b74767f19372d61af8 Fix token refresh
The token was added in commit: 9fceb02d0ae598e95dc970b74767f19372d61af8
The token fix is in 9fceb02d0ae598e95dc970b74767f19372d61af8
"integrity": "sha512-Zq81mWx4Lp07vTn3Hc9rYe52Ub6dKf0sJa7g=="
"sessionId": "3f2b8c1e-9a4d-4e7f-b6a1-5c8d2e9f0a3b"
session_id=3f2b8c1e-9a4d-4e7f-b6a1-5c8d2e9f0a3b
cache_key = "user:1234:profile:v2"
key: "a8f5f167f44f4964e6c998dee827110c"
public_key = "Zq81mWx4Lp07vTn3Hc9rYe52Ub6dKf0s"
const STORAGE_KEY = "app.settings.v2";
src/auth/password.ts:42:export function hash2() {
token_test.go:118: expected2 values
src/task-scheduler-with-a-long-name2/risk-assessment-model-v2.ts
pip install sk-learn-compatible-estimators
--- PASS: TestToken/expires_after_60s (0.00s)
PASS src/oauth2/token.test.ts
tests pass: 120/120
fetch(url, { credentials: "include" })
the token is refreshed automatically
The password is hashed with argon2id.
The password hash is sha256.
Never log the password or the API key.
Always pass --frozen-lockfile to pnpm.
Password: at least 12 characters
    password: The password of the database user.
The token is stored in ˋ~/.config/app/token.jsonˋ.
The secret is ˋJWT_SECRETˋ.
| password | string | required |
| ˋAPI_KEYˋ | The key for the service | yes |
author: Ann2000 <ann@example.com>
bypass=enabled2 compass: north2east
Das Passwort ist falsch.
My password is expired.
密码是必填项
`;

/** One entry a line. `⏎` is a line break, and `ˋ` and `＄` stand for characters that a template literal reserves. */
export function parseForms(forms) {
  return forms
    .trim()
    .split('\n')
    .map((form) => form.replaceAll('⏎', '\n').replaceAll('ˋ', '`').replaceAll('＄', '$'));
}
