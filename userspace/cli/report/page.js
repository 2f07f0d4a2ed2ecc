// SPDX-License-Identifier: GPL-2.0
const NAME_LENGTH = 72;
const STRING = 'std::basic_string<char, std::char_traits<char>, std::allocator<char> >';
// An operator's brackets open nothing, and Rust's arrow closes nothing.
const PIECES = /operator ?(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|\(anonymous namespace\)|->|[^]/g;

// Puts an ellipsis for what lies within more than @levels brackets.
function fold(name, levels) {
  let depth = 0, text = '', own = false;
  for (const piece of name.match(PIECES) ?? []) {
    if (piece == '>' || piece == ')') depth--;
    if (depth <= levels + own) text += piece;
    else if (!text.endsWith('\u2026')) text += '\u2026';
    if (piece == '<' || piece == '(') depth++;
    // Rust's <Type as Trait> and Go's (*Type) are a part of the name itself.
    own = depth > 0 && (own || (depth == 1 && /(^<|\.\()$/.test(text)));
  }
  return depth ? name : text;
}

// The most of a name that fits in @length, but always its outermost part
function brief(name, length) {
  const plain = name.replaceAll('__cxx11::', '').replaceAll('[abi:cxx11]', '')
    .replaceAll(STRING, 'std::string');
  for (let levels = 4; levels > 0; levels--) {
    const text = fold(plain, levels);
    if (text.length <= length) return text;
  }
  return fold(plain, 0);
}

// A box is often narrow, so it drops the standard library's namespaces too.
function label(name) {
  return brief(name, 0).replace(/^((std|__gnu_cxx|__cxxabiv1|__detail)::)+/, '');
}

const flame = document.getElementById('flame');
const whole = document.getElementById('whole');
const names = new Map([...flame.children, ...document.querySelectorAll('.name')]
  .map(element => [element, element.textContent]));

function showNames() {
  const known = new Map();
  for (const [element, name] of names) {
    const boxed = element.parentNode == flame;
    if (boxed && !known.has(name)) known.set(name, label(name));
    element.textContent = whole.checked ? name : boxed ? known.get(name) : brief(name, NAME_LENGTH);
  }
}

function openListing(hash) {
  const listing = document.getElementById(hash.slice(1));
  if (listing?.classList.contains('function')) listing.open = true;
}

flame.onclick = ({ target }) => {
  if (target == flame) return;
  flame.style.setProperty('--from', target.style.getPropertyValue('--x'));
  flame.style.setProperty('--zoom', 100 / target.style.getPropertyValue('--w'));
};
flame.onmouseover = ({ target }) => {
  const [name, ...facts] = target.title.split('\n');
  document.getElementById('pointed').textContent =
    [brief(name, 2 * NAME_LENGTH), ...facts].filter(Boolean).join(' \u00b7 ');
};
document.getElementById('find').oninput = ({ target }) => {
  const wanted = target.value.toLowerCase();
  const matches = element =>
    [names.get(element), element.textContent].some(text => text.toLowerCase().includes(wanted));
  for (const box of flame.children)
    box.classList.toggle('found', !!wanted && matches(box));
  for (const row of document.querySelectorAll('#hot tr + tr'))
    row.hidden = ![...row.querySelectorAll('.name')].some(matches);
};
document.getElementById('hot').onclick = ({ target }) => openListing(target.hash ?? '');
whole.onchange = showNames;
showNames();
openListing(location.hash);
