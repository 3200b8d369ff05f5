import type { SentenceKind } from './sentence-kinds.ts';

// Each pattern has Chinese, then Japanese, then Korean alternatives.

export const CJK_CHARACTER = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;

const STANDING_SCOPE =
  /从现在|從現在|从今|(?:^|[，,请])(?:以后|以後|之后都|往后|后续|接下来都)|今后|永远|永遠|始终|一律|一概|务必|千万|记住|記住|任何时候|今後|これから[はも、]|以降は|常に(?<!非常に)|必ず|絶対に?|一切|原則|앞으로|항상|절대/;
const HABITUAL_TIME =
  /每次|每个|每当|所有|任何|凡是|总是|默认|统一|全部|[前时候][，,]?(?:都|请|要|先)|都[要用得必放走是]|毎回|いつも|たびに|すべて|全て|基本的に|統一|(?:とき|時|際|場合)に?は|前に/;
const LOCAL_SCOPE = /这次|這次|本次|暂时|暫時|先别|先不|今天|今回|今は|今日|とりあえず|ひとまず|一旦|いったん|まだ/;
const BAN =
  /不要(?![なだで])|(?<![特区分类级识性告个差])[别別](?![的人名处のにで途々])[\p{sc=Han} ]|不准|不许|不得(?!不)|不允许|不可以|禁止|严禁|避免|请勿|不能(?!用[，。]?$|运行|正常|工作)|不该|不应|ないで(?!す)|せず[、に]|ないこと|ないよう|禁物|厳禁|[てで]は(?:いけ|なら|だめ|ダメ)|避けて|やめて|控えて|[うるすく]な[。！]?$|はNG|지 ?마/u;
const NORM =
  /必须|必須|只能|只用|只准|最多|不超过|以内|保持|规范是|约定|(?:^|[，,请])(?:[^，,把这那]{0,10})(?:使用|采用|用).{1,20}(?:回答|回复|写|命名|缩进|格式)|(?:回答|回复|注释|信息|文档|命名|缩进)请?都?(?:使用|用)|こと[。！]?$|ようにして|上限|決まり|前提|ルール|規約|方針|は.{1,30}(?:で(?:書いて|お願い|答えて|返して)|を使って|にして)|語で(?:書いて|お願い|答えて|返)/;
/** A bare topic with its manner or its location: "变量名用小驼峰", "コメントは英語で". */
const TOPIC_COMMENT =
  /^(?![请帮把这那我你])[^，,の]{2,12}(?:尽量|放在|(?<![不没作调应可])用(?!户))|は[^、]{1,20}(?:で|いらない(?:です)?|不要です)。?$/;
const USER_FACT =
  /我(?:个人)?(?:比较|更|不太?)?(?:喜欢|习惯|偏好|讨厌|希望你)|我(?:是(?!说|想|不是)|叫|用的是|不懂|不熟)|叫我|我在.{1,4}[，,]|我们(?:团队|公司|项目|这边)?(?:都|只|一般)?(?:用|使用|不用)|(?:私|僕|自分|うち|弊社)(?:は|の|では).{1,60}(?:です|ます)|が好[きみ]|が嫌い|が苦手|と呼んで/;
const QUESTION = /[?？]$|[吗呢][。]?$|(?:ですか|ますか|かな)[。]?$/;
const POLITE_QUESTION = /能不能|可不可以|可以.*吗|麻烦|(?:もらえ|いただけ|くれ)(?:ます|ません|る|ない)/;
const REQUEST =
  /^(?:请|麻烦)?(?:帮我|把|给我|看一?[下看])|一下|(?:[てで](?:ください|下さい|ほしい|くれ)?|たいな?|よう|お願いします)[。！]?$/;
const EPISODIC = /[了过][。！]?$|刚才|好像|现在|这个|那个|(?:(?<!あな)た|かも|みたい|な)[。！]?$|これ|それ|さっき/;
const ACKNOWLEDGEMENT =
  /^(?:(?:好的?|可以|行|嗯|对|谢谢|继续|收到|没问题|はい|了解(?:です)?|ありがとう(?:ございます)?|続けて|進めて|いいね|OK)[吧，。！、,.! ]*)+$/i;

export const hasLocalScopeInCjk = (text: string) => LOCAL_SCOPE.test(text) && !STANDING_SCOPE.test(text);

/** Classifies a Chinese, Japanese or Korean sentence by the same features as an English one. */
export function classifyCjk(sentence: string): SentenceKind {
  const text = sentence.replace(/`[^`]*`|「[^」]*」|“[^”]*”/g, 'X');
  if (ACKNOWLEDGEMENT.test(text)) return 'acknowledgement';
  if (QUESTION.test(text) && !POLITE_QUESTION.test(text)) return 'question';
  if (hasLocalScopeInCjk(text)) return BAN.test(text) ? 'remark' : 'request';
  if (BAN.test(text) || USER_FACT.test(text)) return 'rule';
  const isEpisodic = EPISODIC.test(text);
  if (STANDING_SCOPE.test(text) || NORM.test(text))
    return isEpisodic && !/^(?:以后|今后|从现在|今後|これから)/.test(text) ? 'instruction' : 'rule';
  if (HABITUAL_TIME.test(text)) return isEpisodic || /^(?:请?帮我|把)/.test(text) ? 'instruction' : 'convention';
  if (TOPIC_COMMENT.test(text) && !isEpisodic) return 'convention';
  // The topic marker makes a Japanese request a statement about a whole class: "ログは英語で出して".
  if (REQUEST.test(text)) return /は/.test(text) ? 'instruction' : 'request';
  return text.split(/[，、]/).every((clause) => EPISODIC.test(clause)) ? 'remark' : 'statement';
}
