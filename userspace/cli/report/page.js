// SPDX-License-Identifier: GPL-2.0
const flame = document.getElementById('flame');
flame.onclick = ({ target }) => {
  if (target == flame) return;
  flame.style.setProperty('--from', target.style.getPropertyValue('--x'));
  flame.style.setProperty('--zoom', 100 / target.style.getPropertyValue('--w'));
};
flame.onmouseover = ({ target }) => {
  document.getElementById('pointed').textContent = target.title.replaceAll('\n', ' \u00b7 ');
};
document.getElementById('find').oninput = ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const box of flame.children)
    box.classList.toggle('found', !!wanted && box.textContent.toLowerCase().includes(wanted));
};
